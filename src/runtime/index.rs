//! A lock-free map from addresses to the disjoint blocks that hold them.
//!
//! Blocks are kept in tiers by size. A tier cuts the address space into granules no larger than its
//! smallest block, so no two of its blocks start in one granule, and a block's slot belongs to whoever owns
//! the block: a plain store inserts or removes it. A lookup scans back in each tier that is in use, over at
//! most as many granules as the tier's largest block spans.
//!
//! The common block, small and aligned to 16 bytes, takes one 32-bit word. Others take two 64-bit words, of
//! which the head is written last and read twice.

use crate::site::SiteId;
use crate::table::{INDEX_BITS, Table, Zeroed};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicU64};

const SMALL_GRANULE: usize = 16;
const SMALL_LIMIT: usize = 1 << (u32::BITS - SiteId::BITS);
/// Tier `t` has granules of `1 << SHIFTS[t]` bytes, and blocks smaller than `1 << SHIFTS[t + 1]`.
const SHIFTS: [u32; 11] = [0, 3, 6, 9, 14, 19, 24, 29, 34, 40, INDEX_BITS];
const TIERS: usize = SHIFTS.len() - 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Entry {
    pub start: usize,
    pub size: usize,
    pub site: SiteId,
}

impl Entry {
    pub fn end(&self) -> usize {
        self.start + self.size
    }

    /// An empty block holds its own address.
    pub fn holds(&self, address: usize) -> bool {
        address.wrapping_sub(self.start) < self.size.max(1)
    }

    #[inline(always)]
    fn small(granule: usize, word: u32) -> Option<Self> {
        let site = SiteId::from_low_bits(word.into())?;
        Some(Self { start: granule * SMALL_GRANULE, size: (word >> SiteId::BITS) as usize, site })
    }
}

struct Slot {
    /// The start's offset in its granule, above the site.
    head: AtomicU64,
    size: AtomicU64,
}

// SAFETY: both fields are numbers.
unsafe impl Zeroed for Slot {}

impl Slot {
    #[inline(always)]
    fn read(&self, granule: usize, shift: u32) -> Option<Entry> {
        let head = self.head.load(Acquire);
        let site = SiteId::from_low_bits(head)?;
        let size = self.size.load(Acquire) as usize;
        let start = (granule << shift) + (head >> SiteId::BITS) as usize;
        (self.head.load(Relaxed) == head).then_some(Entry { start, size, site })
    }
}

pub struct Index {
    /// One bit for each tier that has ever held a block.
    used: AtomicU32,
    small: Table<AtomicU32>,
    tiers: [Table<Slot>; TIERS],
}

impl Index {
    pub const fn new() -> Self {
        Self { used: AtomicU32::new(0), small: Table::new(), tiers: [const { Table::new() }; TIERS] }
    }

    #[inline(always)]
    fn used_tiers(&self) -> impl Iterator<Item = usize> {
        let mut used = self.used.load(Acquire);
        std::iter::from_fn(move || {
            let tier = used.trailing_zeros() as usize;
            used &= used.wrapping_sub(1);
            (tier < TIERS).then_some(tier)
        })
    }

    /// Where there is no room the block stays unknown.
    #[inline(always)]
    pub fn insert(&self, entry: Entry) {
        if entry.size >= SMALL_LIMIT || !entry.start.is_multiple_of(SMALL_GRANULE) {
            self.insert_in_tier(entry.start, entry.size, entry.site);
        } else if let Some(word) = self.small.get_or_map(entry.start / SMALL_GRANULE) {
            word.store((entry.size as u32) << SiteId::BITS | entry.site.get(), Release);
        }
    }

    #[inline(never)]
    fn insert_in_tier(&self, start: usize, size: usize, site: SiteId) {
        let Some(tier) = SHIFTS[1..].iter().position(|&limit| size >> limit == 0) else { return };
        let shift = SHIFTS[tier];
        let Some(slot) = self.tiers[tier].get_or_map(start >> shift) else { return };
        if self.used.load(Relaxed) & 1 << tier == 0 {
            self.used.fetch_or(1 << tier, Release);
        }
        slot.size.store(size as u64, Release);
        slot.head.store(((start % (1 << shift)) as u64) << SiteId::BITS | u64::from(site.get()), Release);
    }

    /// Removes the block that starts at `start`.
    #[inline(always)]
    pub fn remove(&self, start: usize) -> Option<Entry> {
        if start.is_multiple_of(SMALL_GRANULE)
            && let Some(word) = self.small.get(start / SMALL_GRANULE)
            && let Some(entry) = Entry::small(start / SMALL_GRANULE, word.load(Acquire))
        {
            word.store(0, Release);
            return Some(entry);
        }
        self.remove_from_tier(start)
    }

    #[inline(never)]
    fn remove_from_tier(&self, start: usize) -> Option<Entry> {
        self.used_tiers().find_map(|tier| {
            let granule = start >> SHIFTS[tier];
            let slot = self.tiers[tier].get(granule)?;
            let entry = slot.read(granule, SHIFTS[tier]).filter(|entry| entry.start == start)?;
            slot.head.store(0, Release);
            Some(entry)
        })
    }

    /// Gives the block at `entry.start` another site or size.
    pub fn replace(&self, old: Entry, entry: Entry) {
        // Overwriting in place leaves no moment at which another thread would find nothing.
        if old.size != entry.size {
            self.remove(old.start);
        }
        self.insert(entry);
    }

    #[inline]
    pub fn find(&self, address: usize) -> Option<Entry> {
        let first = address.saturating_sub(SMALL_LIMIT - 1) / SMALL_GRANULE;
        let small = self.small.scan_down(first, address / SMALL_GRANULE, |granule, word| {
            Entry::small(granule, word.load(Acquire))
        });
        small.filter(|entry| entry.holds(address)).or_else(|| {
            self.used_tiers().find_map(|tier| {
                let shift = SHIFTS[tier];
                let first = address.saturating_sub((1 << SHIFTS[tier + 1]) - 1) >> shift;
                let nearest = self.tiers[tier].scan_down(first, address >> shift, |granule, slot| {
                    slot.read(granule, shift).filter(|entry| entry.start <= address)
                });
                nearest.filter(|entry| entry.holds(address))
            })
        })
    }

    /// Removes every block that starts in `start..end`, and shows each to `removed`.
    pub fn remove_within(&self, start: usize, end: usize, mut removed: impl FnMut(Entry)) {
        let end = end.min(1 << INDEX_BITS);
        if start >= end {
            return;
        }
        let inside = |entry: &Entry| (start..end).contains(&entry.start);
        self.small.scan_down(start / SMALL_GRANULE, (end - 1) / SMALL_GRANULE, |granule, word| {
            let entry = Entry::small(granule, word.load(Acquire)).filter(inside)?;
            word.store(0, Release);
            removed(entry);
            None::<()>
        });
        for tier in self.used_tiers() {
            let shift = SHIFTS[tier];
            self.tiers[tier].scan_down(start >> shift, (end - 1) >> shift, |granule, slot| {
                let entry = slot.read(granule, shift).filter(inside)?;
                slot.head.store(0, Release);
                removed(entry);
                None::<()>
            });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    /// Gaps and sizes of every magnitude, so that blocks meet across tiers and across leaves.
    fn magnitude() -> impl Strategy<Value = usize> {
        prop_oneof![4 => 0..600usize, 2 => (0..40usize).prop_map(|n| n * 16), 1 => (9..36u32, 0..3usize)
            .prop_map(|(bits, beside)| (1 << bits) + beside - 1)]
    }

    proptest! {
        #![proptest_config(Config { cases: 32, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn agrees_with_a_list(steps in prop::collection::vec((magnitude(), magnitude(), any::<bool>()), 1..60)) {
            let index = Box::new(Index::new());
            let mut next = (1 << 22) - 700;
            let mut blocks = Vec::new();
            for (number, &(gap, size, keep)) in steps.iter().enumerate() {
                let site = SiteId::from_low_bits(number as u64 + 1).unwrap();
                let entry = Entry { start: next + gap, size, site };
                next = entry.start + size.max(1);
                index.insert(entry);
                blocks.push((entry, keep));
            }
            for &(entry, _) in blocks.iter().filter(|(_, keep)| !keep) {
                prop_assert_eq!(index.remove(entry.start), Some(entry));
            }
            for (entry, _) in &blocks {
                for address in [entry.start - 1, entry.start, entry.start + entry.size / 2, entry.end() - 1, entry.end()] {
                    let expected = blocks.iter().find(|(other, keep)| *keep && other.holds(address));
                    prop_assert_eq!(index.find(address), expected.map(|(entry, _)| *entry));
                }
            }
        }
    }

    #[test]
    fn removing_a_range_spares_its_neighbours() {
        let index = Box::new(Index::new());
        for (start, size) in [(0x1000, 16), (0x1010, 7), (0x1017, 600), (0x2000, 16)] {
            index.insert(Entry { start, size, site: SiteId::UNTYPED });
        }
        let mut removed = Vec::new();
        index.remove_within(0x1010, 0x2000, |entry| removed.push(entry.start));
        assert_eq!(removed, [0x1010, 0x1017]);
        assert!(index.find(0x1000).is_some() && index.find(0x2000).is_some());
        assert_eq!(index.find(0x1100), None);
    }

    #[test]
    fn addresses_and_sizes_beyond_the_table_are_unknown() {
        let index = Box::new(Index::new());
        index.insert(Entry { start: usize::MAX - 15, size: 8, site: SiteId::UNTYPED });
        index.insert(Entry { start: 0x1000, size: usize::MAX, site: SiteId::UNTYPED });
        assert_eq!(index.find(usize::MAX - 15), None);
        assert_eq!(index.find(0x1000), None);
    }
}
