//! Finds the pending buffers whose extents reach into a range of addresses.
//!
//! Adding and removing one takes constant time. They are sorted only when a search finds many, by the magnitude of their
//! length and then by their start. So a search knows how far before its range a buffer can start.

use std::collections::BTreeMap;

/// A search looks at so many unsorted ones, and sorts more.
const FEW: usize = 16;
/// A search ends after so many sorted ones. Interleaved columns all reach into one another.
const MAX_VISITS: usize = 64;
const SORTED: u32 = u32::MAX;

pub type Span = (i64, i64);

pub struct Index {
    loose: Vec<(Span, u32)>,
    /// By id: the position in `loose`, or [`SORTED`].
    positions: Vec<u32>,
    /// From the magnitude, the start and the id to the end.
    sorted: BTreeMap<(u32, i64, u32), i64>,
    /// These two may cover more than there is.
    magnitudes: u64,
    hull: Span,
}

fn magnitude((low, high): Span) -> u32 {
    high.abs_diff(low).max(1).ilog2()
}

impl Index {
    pub const fn new() -> Self {
        Self {
            loose: Vec::new(),
            positions: Vec::new(),
            sorted: BTreeMap::new(),
            magnitudes: 0,
            hull: (i64::MAX, i64::MIN),
        }
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.loose.is_empty() && self.sorted.is_empty()
    }

    #[inline(always)]
    pub fn insert(&mut self, span: Span, id: u32) {
        if self.positions.len() <= id as usize {
            self.positions.resize(id as usize + 1, SORTED);
        }
        self.hull = if self.is_empty() { span } else { (self.hull.0.min(span.0), self.hull.1.max(span.1)) };
        self.positions[id as usize] = self.loose.len() as u32;
        self.loose.push((span, id));
    }

    #[inline(always)]
    pub fn remove(&mut self, span: Span, id: u32) {
        match self.positions[id as usize] {
            SORTED => _ = self.sorted.remove(&(magnitude(span), span.0, id)),
            position => {
                self.loose.swap_remove(position as usize);
                self.loose
                    .get(position as usize)
                    .inspect(|moved| self.positions[moved.1 as usize] = position);
            }
        }
    }

    /// The first id that reaches into the span, and that `accepts`.
    #[inline(always)]
    pub fn find(&mut self, (low, high): Span, mut accepts: impl FnMut(u32) -> bool) -> Option<u32> {
        if high <= self.hull.0 || self.hull.1 <= low {
            return None;
        }
        if self.loose.len() > FEW {
            self.sort();
        }
        let loose = self.loose.iter().find(|&&(it, id)| it.0 < high && low < it.1 && accepts(id));
        if loose.is_some() || self.sorted.is_empty() {
            return loose.map(|it| it.1);
        }
        let rests = std::iter::successors(Some(self.magnitudes), |&bits| Some(bits & bits.wrapping_sub(1)));
        let near = rests.take_while(|&bits| bits != 0).map(u64::trailing_zeros).flat_map(|magnitude| {
            let first = low.saturating_sub_unsigned(u64::MAX >> (63 - magnitude));
            self.sorted
                .range(..(magnitude, high, 0))
                .rev()
                .take_while(move |(key, _)| key.0 == magnitude && key.1 >= first)
        });
        near.take(MAX_VISITS).find(|&(key, &end)| low < end && accepts(key.2)).map(|(key, _)| key.2)
    }

    #[cold]
    fn sort(&mut self) {
        self.magnitudes = if self.sorted.is_empty() { 0 } else { self.magnitudes };
        for (span, id) in self.loose.drain(..) {
            self.positions[id as usize] = SORTED;
            self.magnitudes |= 1 << magnitude(span);
            self.sorted.insert((magnitude(span), span.0, id), span.1);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_finds_what_a_list_would() {
        let (mut random, mut index, mut all, mut found) =
            (fastrand::Rng::with_seed(1), Index::new(), [None; 60], 0);
        for _ in 0..20_000 {
            let (id, low, magnitude) = (random.usize(..all.len()), random.i64(0..20_000), random.u32(1..10));
            let span = (low, low + random.i64(1..1 << magnitude));
            match all[id].take() {
                Some(old) => index.remove(old, id as u32),
                None => index.insert(*all[id].insert(span), id as u32),
            }
            if random.u8(..40) == 0 {
                let (mut seen, span) = (Vec::new(), (span.0 - 300, span.1));
                index.find(span, |id| {
                    seen.push(id as usize);
                    false
                });
                seen.sort();
                let reaches = |id: &usize| all[*id].is_some_and(|it: Span| it.0 < span.1 && span.0 < it.1);
                assert_eq!(seen, (0..all.len()).filter(reaches).collect::<Vec<_>>());
                found += seen.len();
            }
        }
        assert!(found > 300);
    }
}
