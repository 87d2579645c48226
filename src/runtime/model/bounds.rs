//! The bounds of Fortran's arrays, which only reports read.

use super::SiteId;
use std::hash::BuildHasher;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

/// How many different bounds are kept. A program that allocates more has the later arrays reported as flat.
const SLOTS: usize = 1024;
const PROBES: usize = 8;
const MAX_RANK: usize = 7;
/// A hash, the rank, and then each dimension's lower bound and extent.
static KEPT: [[AtomicI64; 2 + 2 * MAX_RANK]; SLOTS] = [const { [const { AtomicI64::new(0) }; _] }; _];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Dimension {
    pub lower: i64,
    /// `None` if it follows from the size of the whole.
    pub extent: Option<i64>,
}

/// A variable or a component of a Fortran unit, with bounds as in `h(0:5,*)`.
#[derive(Debug)]
pub struct Declaration {
    /// A variable's line, or 0 for a component.
    pub line: u32,
    /// The id of the type that has the component.
    pub holder: i32,
    pub text: &'static str,
}

impl Declaration {
    /// `None` also if it declares another name.
    pub fn dimensions(&self, name: &str) -> Option<Vec<Dimension>> {
        let dimension = |text: &str| {
            let (lower, upper) = text.split_once(':').unwrap_or(("1", text));
            let lower: i64 = lower.parse().ok()?;
            let extent = upper.parse::<i64>().ok().and_then(|upper| upper.checked_sub(lower)?.checked_add(1));
            Some(Dimension { lower, extent })
        };
        self.text
            .strip_prefix(name)?
            .strip_prefix('(')?
            .strip_suffix(')')?
            .split(',')
            .map(dimension)
            .collect()
    }
}

/// The bounds that an array was allocated with. Each value makes a variant of its site, so there are few.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Bounds {
    Unknown,
    Scalar,
    /// One dimension, from 1.
    Vector,
    Slot(u16),
}

impl Bounds {
    /// Takes no lock. A thread that finds a slot half filled only keeps its number.
    pub fn keep(site: SiteId, dimensions: impl ExactSizeIterator<Item = Dimension> + Clone) -> Self {
        match (dimensions.len(), dimensions.clone().next()) {
            (0, _) => return Self::Scalar,
            (1, Some(Dimension { lower: 1, extent: None })) => return Self::Vector,
            (rank, _) if rank > MAX_RANK => return Self::Unknown,
            _ => {}
        }
        let mix = |hash: u64, it| foldhash::fast::FixedState::default().hash_one((hash, it));
        let hash = (dimensions.clone().fold(site.get().into(), mix) >> 1).max(1) as i64;
        for index in (0..PROBES).map(|probe| (hash as usize + probe) % SLOTS) {
            let [key, rank, words @ ..] = &KEPT[index];
            if key.load(Relaxed) == 0 && key.compare_exchange(0, hash, Relaxed, Relaxed).is_ok() {
                let values = dimensions.clone().flat_map(|it| [it.lower, it.extent.unwrap_or(-1)]);
                words.iter().zip(values).for_each(|(word, value)| word.store(value, Relaxed));
                rank.store(dimensions.len() as i64, Relaxed);
            }
            if key.load(Relaxed) == hash {
                return Self::Slot(index as u16);
            }
        }
        Self::Unknown
    }

    pub fn dimensions(self) -> Option<Vec<Dimension>> {
        let [_, rank, words @ ..] = match self {
            Self::Unknown => return None,
            Self::Scalar => return Some(Vec::new()),
            Self::Vector => return Some(vec![Dimension { lower: 1, extent: None }]),
            Self::Slot(index) => KEPT[usize::from(index)].each_ref().map(|word| word.load(Relaxed)),
        };
        let dimension =
            |pair: &[i64]| Dimension { lower: pair[0], extent: Some(pair[1]).filter(|&it| it >= 0) };
        Some(words.chunks(2).take(rank as usize).map(dimension).collect())
    }
}
