//! A lock-free map from addresses to the disjoint blocks that hold them.
//!
//! Blocks are kept in tiers by size. A tier cuts the address space into granules no larger than its
//! smallest block, so no two of its blocks start in one granule, and a block's slot belongs to whoever owns
//! the block: a plain store inserts or removes it. A lookup scans back in each tier that is in use, over at
//! most as many granules as the tier's largest block spans.
//!
//! The common block, small and aligned to 16 bytes, takes one 32-bit word. Others take two 64-bit words: a
//! head with the start, written last, and the end. A reader that races with the slot's owners may pair one
//! block's head with a later block's end. Both blocks reach the end of that granule, so even such a pair covers
//! no address that neither held, and never hides the block that the reader is looking for.
//!
//! Beside each slot of a tier is a word that is not zero while the slot is in use, so that a lookup scans words there too.
//!
//! Small blocks have a word for each 16 bytes, or for each 32 where the allocator is known to keep them that far
//! apart. The words compete with the program for the cache, so half as many cost about half as much.

use super::shortcut::Shortcuts;
use super::site_id::SiteId;
use super::table::{AtomicU32, AtomicU64, INDEX_BITS, Table, Zeroed, fetch_ahead};
use crate::sys::unusual;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

const SMALL_GRANULE: usize = 16;
/// A small block's word holds its site, then this bit if its start is an odd multiple of 16, then its size.
const ODD: u32 = 1 << SiteId::BITS;
const SIZE_SHIFT: u32 = SiteId::BITS + 1;
pub const SMALL_LIMIT: usize = 1 << (u32::BITS - SIZE_SHIFT);
const _: () = assert!(SMALL_LIMIT == SMALL_GRANULE * Table::<AtomicU32>::WINDOW);
/// Tier `t` has granules of `1 << SHIFTS[t]` bytes, and blocks smaller than `1 << SHIFTS[t + 1]`: a window of granules at most.
const SHIFTS: [u32; 12] = [0, 3, 6, 9, 14, 19, 24, 29, 34, 39, 42, INDEX_BITS];
const TIERS: usize = SHIFTS.len() - 1;
/// Few in tests, so that starts share bits and the index fits on the model checker's stack.
const START_BITS: usize = if cfg!(test) { 32 } else { 1 << 15 };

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

    /// Whether it takes one word, and is found ahead of all that do not.
    #[inline(always)]
    pub fn is_small(&self) -> bool {
        self.size < SMALL_LIMIT && self.start.is_multiple_of(SMALL_GRANULE)
    }

    /// `None` for a small block.
    pub fn tier(&self) -> Option<usize> {
        tier_of(self.size).filter(|_| !self.is_small())
    }

    #[inline(always)]
    fn of_word(address: usize, word: u32) -> Option<Self> {
        let start = address & !(2 * SMALL_GRANULE - 1) | (usize::from(word & ODD != 0) * SMALL_GRANULE);
        Some(Self { start, size: (word >> SIZE_SHIFT) as usize, site: SiteId::from_low_bits(word.into())? })
    }

    #[inline(always)]
    fn word(&self) -> u32 {
        (self.size as u32) << SIZE_SHIFT | odd_bit(self.start) | self.site.get()
    }
}

#[inline(always)]
fn odd_bit(address: usize) -> u32 {
    (address / SMALL_GRANULE % 2) as u32 * ODD
}

fn tier_of(size: usize) -> Option<usize> {
    SHIFTS[1..].iter().position(|&limit| size >> limit == 0)
}

#[cfg_attr(test, derive(Default))]
struct Slot {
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

/// A small block and its word.
pub struct Small<'a> {
    word: &'a AtomicU32,
    pub entry: Entry,
}

impl Small<'_> {
    /// As [`Index::change_site`].
    #[inline(always)]
    pub fn change_site(self, site: SiteId) -> bool {
        self.word
            .compare_exchange(self.entry.word(), Entry { site, ..self.entry }.word(), Release, Relaxed)
            .is_ok()
    }

    #[inline(always)]
    fn remove(self) -> Entry {
        self.word.store(0, Release);
        self.entry
    }
}

/// A small block's word stands for two granules.
const SPACED: u8 = 1;
/// The mode stays, as it does once there has been a small block.
const SETTLED: u8 = 2;

pub struct Index {
    /// One bit for each tier that has ever held a block.
    used: AtomicU32,
    /// [`SPACED`] and [`SETTLED`].
    mode: AtomicU8,
    /// For each of the two spacings. Only one is ever filled, but trying both takes less time than reading `mode`.
    shortcuts: (Shortcuts<{ 2 * SMALL_GRANULE }>, Shortcuts<SMALL_GRANULE>),
    /// A filter of the starts that blocks in tiers have ever had. Where its bit is clear, a block can only be small.
    starts: [AtomicU32; START_BITS / 32],
    small: Table<AtomicU32>,
    tiers: [Table<Slot>; TIERS],
    /// Each is set before its slot is filled, and cleared after it.
    in_use: [Table<AtomicU32>; TIERS],
}

impl Index {
    pub const fn new() -> Self {
        Self {
            used: AtomicU32::new(0),
            mode: AtomicU8::new(0),
            shortcuts: (Shortcuts::new(), Shortcuts::new()),
            starts: [const { AtomicU32::new(0) }; _],
            small: Table::new(),
            tiers: [const { Table::new() }; TIERS],
            in_use: [const { Table::new() }; TIERS],
        }
    }

    /// Promises, or denies for good, that blocks start at least 32 bytes apart; of two that do not, one may be lost. It
    /// has no effect after the first small block.
    pub fn expect_spacing(&self, is_spaced: bool) {
        let unless_settled = |mode| (mode & SETTLED == 0).then_some(if is_spaced { SPACED } else { SETTLED });
        self.mode.fetch_update(Relaxed, Relaxed, unless_settled).ok();
    }

    #[inline(always)]
    pub fn is_spaced(&self) -> bool {
        self.mode.load(Relaxed) & SPACED != 0
    }

    #[inline(always)]
    fn shift(&self) -> u32 {
        SMALL_GRANULE.ilog2() + u32::from(self.mode.load(Relaxed) & SPACED)
    }

    /// Where in `small` the word for `address` is.
    #[inline(always)]
    fn position(&self, address: usize) -> usize {
        address >> self.shift()
    }

    #[inline(always)]
    fn small_at(&self, position: usize, word: u32) -> Option<Entry> {
        Entry::of_word(position << self.shift(), word)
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

    /// The word of a small block at `start`, if it is mapped.
    #[inline(always)]
    fn small_word(&self, start: usize) -> Option<&AtomicU32> {
        self.shortcuts
            .0
            .word(start)
            .or_else(|| self.shortcuts.1.word(start))
            .or_else(|| self.word_in_table(start))
    }

    #[inline(always)]
    fn word_in_table(&self, start: usize) -> Option<&AtomicU32> {
        // One test for both alignment and range.
        (start & !((1 << INDEX_BITS) - SMALL_GRANULE) == 0).then(|| self.small.get(self.position(start)))?
    }

    /// As [`Self::insert_small`], but only where blocks are spaced, and only by a shortcut.
    #[inline(always)]
    pub fn insert_spaced(&self, entry: Entry) -> bool {
        let word = (entry.size < SMALL_LIMIT).then(|| self.shortcuts.0.word(entry.start));
        word.flatten().inspect(|word| word.store(entry.word(), Release)).is_some()
    }

    /// As [`Self::insert_small`], but only where blocks are packed, and only if no other small block starts inside.
    #[inline(always)]
    pub fn insert_packed(&self, entry: Entry) -> bool {
        let words =
            (entry.size < SMALL_LIMIT).then(|| self.shortcuts.1.words(entry.start, entry.size)).flatten();
        let Some([word, inside @ ..]) = words else { return false };
        let is_clear = inside.iter().all(|word| word.load(Relaxed) == 0);
        if is_clear {
            word.store(entry.word(), Release);
        }
        is_clear
    }

    /// The usual case of [`Self::insert`], which makes no call. False if this is not it.
    #[inline(always)]
    fn insert_small(&self, entry: Entry) -> bool {
        let word = (entry.size < SMALL_LIMIT).then(|| self.small_word(entry.start)).flatten();
        word.inspect(|word| word.store(entry.word(), Release)).is_some()
    }

    /// Where there is no room the block stays unknown.
    #[inline(always)]
    pub fn insert(&self, entry: Entry) {
        if !self.insert_small(entry) {
            self.insert_other(entry.start, entry.size, entry.site);
        }
    }

    #[inline(never)]
    fn insert_other(&self, start: usize, size: usize, site: SiteId) {
        if (Entry { start, size, site }).is_small() {
            let is_spaced = self.mode.fetch_or(SETTLED, Relaxed) & SPACED != 0;
            self.small.grow(self.position(start));
            match is_spaced {
                true => self.shortcuts.0.add(start, &self.small),
                false => self.shortcuts.1.add(start, &self.small),
            }
            self.insert_small(Entry { start, size, site });
            return;
        }
        let Some(tier) = tier_of(size) else { return };
        let shift = SHIFTS[tier];
        let Some(slot) = self.tiers[tier].get_or_map(start >> shift) else { return };
        let Some(in_use) = self.in_use[tier].get_or_map(start >> shift) else { return };
        in_use.store(1, Release);
        for (bits, bit) in [(&self.used, tier), self.start_bit(start)] {
            if bits.load(Relaxed) >> bit & 1 == 0 {
                bits.fetch_or(1 << bit, Release);
            }
        }
        slot.end.store((start + size) as u64, Relaxed);
        slot.head.store(Slot::head_of(Entry { start, size, site }, shift), Release);
    }

    /// The small block that starts at `start`.
    #[inline(always)]
    pub fn small(&self, start: usize) -> Option<Small<'_>> {
        let word = self.small_word(start)?;
        // Blocks tend to come in rising order, and this load cannot wait in a queue as a store does.
        fetch_ahead(word);
        let entry = Entry::of_word(start, word.load(Acquire)).filter(|entry| entry.start == start)?;
        Some(Small { word, entry })
    }

    #[inline(always)]
    fn start_bit(&self, start: usize) -> (&AtomicU32, usize) {
        let position = start / SMALL_GRANULE % START_BITS;
        (&self.starts[position / 32], position % 32)
    }

    /// The usual case of [`Self::remove`]. It does not read the block's word, which is rarely in the cache by the
    /// time of a free. False if this is not that case.
    #[inline(always)]
    pub fn discard_small(&self, start: usize) -> bool {
        let (bits, bit) = self.start_bit(start);
        let Some(word) = self.small_word(start) else { return false };
        let is_small = bits.load(Relaxed) >> bit & 1 == 0;
        match is_small {
            true => word.store(0, Release),
            false => unusual(),
        }
        is_small
    }

    /// Removes the block that starts at `start`.
    #[inline(always)]
    pub fn remove(&self, start: usize) -> Option<Entry> {
        self.small(start).map(Small::remove).or_else(|| self.remove_from_tier(start))
    }

    #[inline(never)]
    fn remove_from_tier(&self, start: usize) -> Option<Entry> {
        self.used_tiers().find_map(|tier| {
            let granule = start >> SHIFTS[tier];
            let slot = self.tiers[tier].get(granule)?;
            let entry = slot.read(granule, SHIFTS[tier]).filter(|entry| entry.start == start)?;
            self.vacate(tier, granule, slot);
            Some(entry)
        })
    }

    #[inline(always)]
    fn vacate(&self, tier: usize, granule: usize, slot: &Slot) {
        slot.head.store(0, Release);
        self.in_use[tier].get(granule).inspect(|word| word.store(0, Release));
    }

    /// Gives a block another site, unless its slot has changed since it was found. The caller need not own the block:
    /// if another thread removes it meanwhile, it stays removed.
    pub fn change_site(&self, old: Entry, site: SiteId) -> bool {
        if let Some(small) = self.small(old.start) {
            return small.entry == old && small.change_site(site);
        }
        let Some(tier) = tier_of(old.size) else { return false };
        let (shift, new) = (SHIFTS[tier], Entry { site, ..old });
        self.tiers[tier].get(old.start >> shift).is_some_and(|slot| {
            slot.read(old.start >> shift, shift) == Some(old)
                && (slot.head.compare_exchange(
                    Slot::head_of(old, shift),
                    Slot::head_of(new, shift),
                    Release,
                    Relaxed,
                ))
                .is_ok()
        })
    }

    /// Gives the block at `entry.start` another site or size. Only the block's owner may do so.
    pub fn replace(&self, old: Entry, entry: Entry) {
        // Overwriting in place leaves no moment at which another thread would find nothing.
        if old.size != entry.size {
            self.remove(old.start);
        }
        self.insert(entry);
    }

    /// The usual case of [`Self::find`].
    #[inline(always)]
    pub fn find_small(&self, address: usize) -> Option<Entry> {
        // A word stands for 32 bytes, so the last one may be that of a block which starts after the address.
        let (position, word) = self.small.last_in_window(self.position(address), odd_bit(!address))?;
        self.small_at(position, word).filter(|entry| entry.holds(address))
    }

    /// As [`Self::find_small`], but it makes no call, and so may miss a block.
    #[inline(always)]
    pub fn find_small_without_call(&self, address: usize) -> Option<Entry> {
        let (position, word) = self.small.last_in_leaf(self.position(address), odd_bit(!address))??;
        self.small_at(position, word).filter(|entry| address - entry.start < entry.size)
    }

    #[inline]
    pub fn find(&self, address: usize) -> Option<Entry> {
        self.find_small(address).or_else(|| self.find_large(address))
    }

    /// Where [`Self::find_small`] has found nothing. It is inlined, since an entry that is returned through memory and then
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
        self.find_small(entry.start)
            .or_else(|| self.find_in(entry.start, self.used_tiers().take_while(|&tier| tier < own)))
    }

    #[inline(always)]
    fn find_in(&self, address: usize, tiers: impl Iterator<Item = usize>) -> Option<Entry> {
        for tier in tiers {
            let (shift, own) = (SHIFTS[tier], address >> SHIFTS[tier]);
            let read = |granule| self.tiers[tier].get(granule)?.read(granule, shift);
            let nearest = match read(own) {
                Some(entry) if entry.start <= address => Some(entry),
                _ => own.checked_sub(1).and_then(|last| read(self.in_use[tier].last_in_window(last, 0)?.0)),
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
        self.remove_small(start, end, &choose, &mut removed);
        for tier in self.used_tiers().filter(|_| start < end) {
            let shift = SHIFTS[tier];
            self.tiers[tier].scan_down(start >> shift, (end - 1) >> shift, |granule, slot| {
                let entry =
                    slot.read(granule, shift).filter(|it| (start..end).contains(&it.start) && choose(it))?;
                self.vacate(tier, granule, slot);
                removed(entry);
                None::<()>
            });
        }
    }

    /// The same for small blocks only.
    #[inline]
    pub fn remove_small(
        &self,
        start: usize,
        end: usize,
        choose: impl Fn(&Entry) -> bool,
        mut removed: impl FnMut(Entry),
    ) {
        if start >= end {
            return;
        }
        self.small.scan_down(self.position(start), self.position(end - 1), |position, word| {
            let found = Some(word.load(Acquire)).filter(|&found| found != 0)?;
            let entry =
                self.small_at(position, found).filter(|it| (start..end).contains(&it.start) && choose(it))?;
            word.store(0, Release);
            removed(entry);
            None::<()>
        });
    }
}
