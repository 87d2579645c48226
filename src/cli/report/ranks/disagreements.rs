//! Collects what the comparisons find, once for each pair of calls, and turns it into findings.

use super::super::merge::list_of_runs;
use super::catalogue::{CallId, Catalogue};
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use typeart_layout::finding::{self, Finding, Kind, Location, Note, Severity};

/// Ranks in `MPI_COMM_WORLD`. Only the first few runs of them are kept.
#[derive(Clone, Default)]
pub struct Ranks {
    runs: Vec<(u32, u32)>,
    pub count: u32,
}

impl Ranks {
    const RUNS: usize = 8;

    pub fn one(rank: u32) -> Self {
        Self { runs: vec![(rank, rank)], count: 1 }
    }

    /// They must come in rising order.
    pub fn push(&mut self, rank: u32) {
        let has_room = self.runs.len() < Self::RUNS;
        match self.runs.last_mut() {
            Some((_, last)) if *last + 1 == rank => *last = rank,
            _ if has_room => self.runs.push((rank, rank)),
            _ => {}
        }
        self.count += 1;
    }

    pub fn join(&mut self, other: &Self) {
        self.count += other.count;
        self.runs.extend(&other.runs);
        self.runs.sort_unstable();
        self.runs.dedup_by(|next, run| (run.1 + 1 == next.0).then(|| run.1 = next.1).is_some());
        self.runs.truncate(Self::RUNS);
    }

    pub fn listed(&self) -> impl Iterator<Item = u32> {
        self.runs.iter().flat_map(|&(first, last)| first..=last)
    }

    pub fn first(&self) -> u32 {
        self.listed().next().unwrap_or(0)
    }
}

impl fmt::Display for Ranks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "rank{} {}", if self.count == 1 { "" } else { "s" }, list_of_runs(&self.runs))?;
        match self.count - self.runs.iter().map(|(first, last)| last - first + 1).sum::<u32>() {
            0 => Ok(()),
            more => write!(f, " and {more} more"),
        }
    }
}

/// The first call is where the finding stands, and the second is the other side's.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key {
    pub kind: Kind,
    pub severity: Severity,
    pub calls: [CallId; 2],
}

impl Key {
    pub fn mismatch(calls: [CallId; 2], is_sign: bool) -> Self {
        let (kind, severity) = if is_sign {
            (Kind::Signedness, Severity::Warning)
        } else {
            (Kind::RankMismatch, Severity::Error)
        };
        Self { kind, severity, calls }
    }
}

pub struct Words {
    pub message: String,
    /// For the note at the other side's call.
    pub other: String,
    pub more: Option<Note>,
}

struct Entry {
    words: Words,
    communicator: u64,
    ranks: BTreeSet<u32>,
    count: u64,
}

#[derive(Default)]
pub struct Disagreements(BTreeMap<Key, Entry>);

impl Disagreements {
    pub fn add(&mut self, key: Key, communicator: u64, ranks: &Ranks, words: impl FnOnce() -> Words) {
        let entry = self.0.entry(key).or_insert_with(|| Entry {
            words: words(),
            communicator,
            ranks: BTreeSet::new(),
            count: 0,
        });
        entry.ranks.extend(ranks.listed());
        entry.count += u64::from(ranks.count);
    }

    /// Each finding with its ranks. Those on a communicator that `is_void` are dropped.
    pub fn into_findings(
        self,
        catalogue: &mut Catalogue,
        is_void: impl Fn(u64) -> bool,
    ) -> Vec<(Finding, BTreeSet<u32>)> {
        let entries = self.0.into_iter().filter(|(_, entry)| !is_void(entry.communicator));
        let finding = |(Key { kind, severity, calls }, Entry { words, ranks, count, .. }): (Key, Entry)| {
            let [own, other] = calls.map(|call| catalogue.callers(call));
            let mut finding = Finding {
                version: finding::VERSION,
                kind: kind.name().into(),
                severity,
                location: Location::default(),
                message: words.message,
                notes: other.notes(words.other).into_iter().chain(words.more).collect(),
                stack: Vec::new(),
                origin: Some(other.place().clone()),
                rank: ranks.first().copied(),
                count,
            };
            own.add_to(&mut finding, &format!("calls {}", catalogue.function(calls[0])));
            (finding, ranks)
        };
        entries.map(finding).collect()
    }
}
