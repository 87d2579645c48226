//! A lock-free map from addresses to the disjoint blocks that hold them.
//!
//! Blocks are kept in tiers by size. A tier cuts the address space into granules no larger than its
//! smallest block, so no two of its blocks start in one granule, and a block's slot belongs to whoever owns
//! the block: a plain store inserts or removes it. A lookup scans back in each tier that is in use, over at
//! most as many granules as the tier's largest block spans.
//!
//! The common block, small and aligned to 16 bytes, has a tier of its own in `small`. Others take a byte that marks the
//! slot for the scan, and two 64-bit words: a head with the start, written last, and the end. A reader that races with the
//! slot's owners may pair one block's head with a later block's end. Both blocks reach the end of that granule, so even
//! such a pair covers no address that neither held, and never hides the block that the reader is looking for.

use super::entry::{Entry, SMALL_GRANULE};
use super::site_id::SiteId;
use super::small::SmallBlocks;
use super::table::{AtomicU8, AtomicU32, AtomicU64, INDEX_BITS, LEVEL, Leaf, Table, Zeroed};
use crate::sys::unusual;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// Tier `t` has granules of `1 << SHIFTS[t]` bytes, and blocks smaller than `1 << SHIFTS[t + 1]`: a window of granules at most.
const SHIFTS: [u32; 12] = [0, 3, 6, 9, 14, 19, 24, 29, 34, 39, 42, INDEX_BITS];
const TIERS: usize = SHIFTS.len() - 1;
/// Few in tests, so that starts share flags and the index fits on the model checker's stack.
const START_FLAGS: usize = if cfg!(test) { 32 } else { 1 << 14 };

impl Entry {
    /// `None` for a small block.
    pub fn tier(&self) -> Option<usize> {
        tier_of(self.size).filter(|_| !self.is_small())
    }
}

fn tier_of(size: usize) -> Option<usize> {
    SHIFTS[1..].iter().position(|&limit| size >> limit == 0)
}

#[cfg_attr(test, derive(Default))]
pub struct Slot {
    /// The start's offset in its granule, above the site.
    head: AtomicU64,
    end: AtomicU64,
}

// SAFETY: both fields are numbers.
unsafe impl Zeroed for Slot {}

impl Slot {
    fn head_of(entry: Entry, shift: u32) -> u64 {
        ((entry.start % (1 << shift)) as u64) << SiteId::BITS | u64::from(entry.site.get())
    }

    #[inline(always)]
    fn read(&self, granule: usize, shift: u32) -> Option<Entry> {
        let head = self.head.load(Acquire);
        let site = SiteId::from_low_bits(head)?;
        let start = (granule << shift) + (head >> SiteId::BITS) as usize;
        Some(Entry { start, size: (self.end.load(Relaxed) as usize).checked_sub(start)?, site })
    }
}

/// A mark is set before its slot is filled, and cleared after it.
type Tier = Table<AtomicU8, [Slot; LEVEL]>;
type TierLeaf = Leaf<AtomicU8, [Slot; LEVEL]>;

#[inline(always)]
fn slot(leaf: &TierLeaf, granule: usize) -> &Slot {
    &leaf.extra[granule % LEVEL]
}

#[inline(always)]
fn vacate(leaf: &TierLeaf, granule: usize) {
    slot(leaf, granule).head.store(0, Release);
    leaf.slots[granule % LEVEL].store(0, Release);
}

pub struct Index {
    /// One bit for each tier that has ever held a block.
    used: AtomicU32,
    /// A filter of the starts that blocks in tiers have ever had. Where its flag is 0, a block can only be small.
    starts: [AtomicU8; START_FLAGS],
    pub small: SmallBlocks,
    tiers: [Tier; TIERS],
}

impl Index {
    pub const fn new() -> Self {
        Self {
            used: AtomicU32::new(0),
            starts: [const { AtomicU8::new(0) }; _],
            small: SmallBlocks::new(),
            tiers: [const { Table::new() }; TIERS],
        }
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
        match entry.is_small() {
            true => self.small.insert(entry),
            false => self.insert_in_tier(entry.start, entry.size, entry.site),
        }
    }

    #[inline(never)]
    fn insert_in_tier(&self, start: usize, size: usize, site: SiteId) {
        let Some(tier) = tier_of(size) else { return };
        let (shift, granule) = (SHIFTS[tier], start >> SHIFTS[tier]);
        let Some(leaf) = self.tiers[tier].leaf_or_map(granule) else { return };
        // A needless store would take the line away from other threads.
        if self.used.load(Relaxed) >> tier & 1 == 0 {
            self.used.fetch_or(1 << tier, Release);
        }
        if self.start_flag(start).load(Relaxed) == 0 {
            self.start_flag(start).store(1, Release);
        }
        leaf.slots[granule % LEVEL].store(1, Release);
        slot(leaf, granule).end.store((start + size) as u64, Relaxed);
        slot(leaf, granule).head.store(Slot::head_of(Entry { start, size, site }, shift), Release);
    }

    #[inline(always)]
    fn start_flag(&self, start: usize) -> &AtomicU8 {
        &self.starts[start / (2 * SMALL_GRANULE) % START_FLAGS]
    }

    /// The usual case of [`Self::remove`]. It does not read the block's code, which is rarely in the cache by the
    /// time of a free. False if this is not that case.
    #[inline(always)]
    pub fn discard_small(&self, start: usize) -> bool {
        let Some(place) = self.small.place(start) else { return false };
        let is_small = self.start_flag(start).load(Relaxed) == 0;
        match is_small {
            true => place.clear(),
            false => unusual(),
        }
        is_small
    }

    /// Removes the block that starts at `start`.
    #[inline(always)]
    pub fn remove(&self, start: usize) -> Option<Entry> {
        self.small.remove(start).or_else(|| self.remove_from_tier(start))
    }

    #[inline(never)]
    fn remove_from_tier(&self, start: usize) -> Option<Entry> {
        self.used_tiers().find_map(|tier| {
            let granule = start >> SHIFTS[tier];
            let leaf = self.tiers[tier].leaf(granule)?;
            let entry =
                slot(leaf, granule).read(granule, SHIFTS[tier]).filter(|entry| entry.start == start)?;
            vacate(leaf, granule);
            Some(entry)
        })
    }

    /// Gives a block another site, unless its slot has changed since it was found. The caller need not own the block:
    /// if another thread removes it meanwhile, it stays removed.
    pub fn change_site(&self, old: Entry, site: SiteId) -> bool {
        if let Some(small) = self.small.at(old.start) {
            return small.entry == old && small.change_site(site);
        }
        let Some(tier) = tier_of(old.size) else { return false };
        let (shift, new) = (SHIFTS[tier], Entry { site, ..old });
        self.tiers[tier].leaf(old.start >> shift).map(|leaf| slot(leaf, old.start >> shift)).is_some_and(
            |slot| {
                slot.read(old.start >> shift, shift) == Some(old)
                    && (slot.head.compare_exchange(
                        Slot::head_of(old, shift),
                        Slot::head_of(new, shift),
                        Release,
                        Relaxed,
                    ))
                    .is_ok()
            },
        )
    }

    /// Gives the block at `entry.start` another site or size. Only the block's owner may do so.
    pub fn replace(&self, old: Entry, entry: Entry) {
        // Overwriting in place leaves no moment at which another thread would find nothing.
        if old.size != entry.size {
            self.remove(old.start);
        }
        self.insert(entry);
    }

    #[inline]
    pub fn find(&self, address: usize) -> Option<Entry> {
        self.small.find(address).or_else(|| self.find_large(address))
    }

    /// Where [`SmallBlocks::find`] has found nothing. It is inlined, since an entry that is returned through memory and then
    /// copied stalls the processor.
    #[inline(always)]
    pub fn find_large(&self, address: usize) -> Option<Entry> {
        self.find_in(address, self.used_tiers())
    }

    /// Looks only among the blocks of one [`Entry::tier`]. A smaller block inside the one found is overlooked.
    #[inline(always)]
    pub fn find_in_tier(&self, address: usize, tier: usize) -> Option<Entry> {
        self.find_in(address, (tier < TIERS).then_some(tier).into_iter())
    }

    /// A block around the start of `entry` that a lookup would come to first.
    pub fn find_ahead_of(&self, entry: Entry) -> Option<Entry> {
        let own = tier_of(entry.size)?;
        self.small
            .find(entry.start)
            .or_else(|| self.find_in(entry.start, self.used_tiers().take_while(|&tier| tier < own)))
    }

    #[inline(always)]
    fn find_in(&self, address: usize, tiers: impl Iterator<Item = usize>) -> Option<Entry> {
        for tier in tiers {
            let (shift, own) = (SHIFTS[tier], address >> SHIFTS[tier]);
            let read = |leaf, granule| slot(leaf, granule).read(granule, shift);
            let nearest = match self.tiers[tier].leaf(own).and_then(|leaf| read(leaf, own)) {
                Some(entry) if entry.start <= address => Some(entry),
                _ => {
                    let earlier =
                        own.checked_sub(1).and_then(|last| self.tiers[tier].last_in_window(last, 0));
                    earlier.and_then(|(leaf, granule, _)| read(leaf, granule))
                }
            };
            if let Some(entry) = nearest
                && entry.holds(address)
            {
                return Some(entry);
            }
        }
        None
    }

    /// Removes every block that starts in `start..end`, and shows each to `removed`.
    pub fn remove_within(&self, start: usize, end: usize, removed: impl FnMut(Entry)) {
        self.remove_chosen(start, end, |_| true, removed);
    }

    /// The same for those that `choose` takes.
    pub fn remove_chosen(
        &self,
        start: usize,
        end: usize,
        choose: impl Fn(&Entry) -> bool,
        mut removed: impl FnMut(Entry),
    ) {
        let end = end.min(1 << INDEX_BITS);
        self.small.remove_chosen(start, end, &choose, &mut removed);
        for tier in self.used_tiers().filter(|_| start < end) {
            let shift = SHIFTS[tier];
            self.tiers[tier].scan_down(start >> shift, (end - 1) >> shift, |leaf, granule, mark| {
                let slot = (mark.load(Acquire) != 0).then(|| slot(leaf, granule))?;
                let entry =
                    slot.read(granule, shift).filter(|it| (start..end).contains(&it.start) && choose(it))?;
                vacate(leaf, granule);
                removed(entry);
                None::<()>
            });
        }
    }
}
