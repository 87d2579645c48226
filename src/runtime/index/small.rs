//! The index's small blocks, at one byte for each 16 bytes of memory, or for each 32 where the allocator keeps them that
//! far apart.
//!
//! A block's size and site make its *word*. Where a program has many small blocks, most have one of a few words. So each
//! leaf of the table has a short list of *shared* words, which only grows, and a block's byte, its *code*, is a position in that.
//! A block whose word finds no room there gets the code [`OWN_WORD`], and a word in an array that is otherwise left untouched.
//!
//! The code alone says whether there is a block. Its owner writes it last with a plain store, and clears it with another.

use super::entry::{Entry, SMALL_GRANULE, SMALL_LIMIT};
use super::shortcut::Shortcuts;
use super::site_id::SiteId;
use super::table::{AtomicU8, AtomicU32, INDEX_BITS, LEVEL, Leaf, Table, WINDOW, Zeroed};
use crate::sys::unusual;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// A word holds the site, then this bit if the start is an odd multiple of 16, then the size. A shared one lacks the bit.
const ODD_WORD: u32 = 1 << SiteId::BITS;
const SIZE_SHIFT: u32 = SiteId::BITS + 1;
const _: () = assert!(SMALL_LIMIT == 1 << (u32::BITS - SIZE_SHIFT) && SMALL_LIMIT == SMALL_GRANULE * WINDOW);

/// The same bit in a code.
const ODD: u8 = 1;
/// The block is on its way from a shared word to its own, and unknown meanwhile.
const CHANGING: u8 = 1;
const OWN_WORD: u8 = 2;
const FIRST_SHARED: u8 = 4;
/// A word has two places in the list, by its hash. Few in tests, so that many blocks need their own.
const PAIRS: usize = if cfg!(test) { 1 } else { (256 - FIRST_SHARED as usize) / 4 };

#[repr(C)]
pub struct Words {
    shared: [AtomicU32; 2 * PAIRS],
    own: [AtomicU32; LEVEL],
}

#[cfg(test)]
impl Default for Words {
    fn default() -> Self {
        Self { shared: Default::default(), own: std::array::from_fn(|_| Default::default()) }
    }
}

// SAFETY: all are numbers.
unsafe impl Zeroed for Words {}

type Codes = Leaf<AtomicU8, Words>;

#[inline(always)]
fn odd_bit(address: usize) -> u8 {
    (address / SMALL_GRANULE % 2) as u8
}

#[inline(always)]
fn shared_word(entry: Entry) -> u32 {
    (entry.size as u32) << SIZE_SHIFT | entry.site.get()
}

#[inline(always)]
fn own_word(entry: Entry) -> u32 {
    shared_word(entry) | (u32::from(odd_bit(entry.start)) * ODD_WORD)
}

/// Where a block is kept, whether or not there is one.
#[derive(Clone, Copy)]
pub struct Place {
    leaf: &'static Codes,
    index: usize,
}

impl Place {
    #[inline(always)]
    fn new(leaf: &'static Codes, position: usize) -> Self {
        Self { leaf, index: position % LEVEL }
    }

    #[inline(always)]
    fn code(self) -> &'static AtomicU8 {
        &self.leaf.slots[self.index]
    }

    #[inline(always)]
    fn own_word(self) -> &'static AtomicU32 {
        &self.leaf.extra.own[self.index]
    }

    /// The code for a block's shared word, which is added if need be. `None` if there is no room.
    #[inline(always)]
    fn share(self, entry: Entry) -> Option<u8> {
        const SPREAD: u32 = 0x9e37_79b1;
        let word = shared_word(entry);
        let first = 2 * ((word.wrapping_mul(SPREAD) as usize * PAIRS) >> u32::BITS);
        let has_word = |position: &usize| match &self.leaf.extra.shared[*position] {
            shared if shared.load(Relaxed) == word => true,
            shared => {
                unusual();
                shared.load(Relaxed) == 0 && shared.compare_exchange(0, word, Relaxed, Relaxed).is_ok()
            }
        };
        let position = Some(first).filter(has_word).or_else(|| Some(first + 1).filter(has_word))?;
        Some(FIRST_SHARED + 2 * position as u8 + odd_bit(entry.start))
    }

    #[inline(always)]
    fn fill(self, entry: Entry) {
        let code = self.share(entry).unwrap_or_else(|| {
            self.own_word().store(own_word(entry), Release);
            OWN_WORD + odd_bit(entry.start)
        });
        self.code().store(code, Release);
    }

    /// The block with this code. `address` is any in the 32 bytes where it starts.
    #[inline(always)]
    fn decode(self, code: u8, address: usize) -> Option<Entry> {
        let word = match self.leaf.extra.shared.get(usize::from(code.wrapping_sub(FIRST_SHARED) / 2)) {
            Some(shared) => shared.load(Relaxed) | (u32::from(code & ODD) * ODD_WORD),
            // This may be a later block's by now, so the word says all by itself.
            None => (code >= OWN_WORD).then(|| self.own_word().load(Acquire))?,
        };
        let start = address & !(2 * SMALL_GRANULE - 1) | (usize::from(word & ODD_WORD != 0) * SMALL_GRANULE);
        Some(Entry { start, size: (word >> SIZE_SHIFT) as usize, site: SiteId::from_low_bits(word.into())? })
    }

    #[inline(always)]
    pub fn clear(self) {
        self.code().store(0, Release);
    }
}

/// A small block as it was found.
pub struct Small {
    place: Place,
    code: u8,
    pub entry: Entry,
}

impl Small {
    /// As `Index::change_site`.
    #[inline(always)]
    pub fn change_site(self, site: SiteId) -> bool {
        let (Self { place, code, entry }, new) = (&self, Entry { site, ..self.entry });
        let change_code = |from, to| place.code().compare_exchange(from, to, Release, Relaxed).is_ok();
        let change_word = |from, to| place.own_word().compare_exchange(from, to, Release, Relaxed).is_ok();
        if *code < FIRST_SHARED {
            return change_word(own_word(*entry), own_word(new));
        }
        if let Some(shared) = place.share(new) {
            return change_code(*code, shared);
        }
        // The block may be freed meanwhile. If the next one here has just the stale word, the last step undoes the harm.
        let stale = place.own_word().load(Acquire);
        if !change_code(*code, CHANGING) || !change_word(stale, own_word(new)) {
            return false;
        }
        change_code(CHANGING, OWN_WORD + odd_bit(new.start)) || {
            change_word(own_word(new), stale);
            false
        }
    }
}

/// A code stands for two granules.
const SPACED: u8 = 1;
/// The mode stays, as it does once there has been a block.
const SETTLED: u8 = 2;

pub struct SmallBlocks {
    /// [`SPACED`] and [`SETTLED`].
    mode: std::sync::atomic::AtomicU8,
    /// For each of the two spacings. Only one is ever filled, but trying both takes less time than reading `mode`.
    shortcuts: (Shortcuts<Codes, { 2 * SMALL_GRANULE }>, Shortcuts<Codes, SMALL_GRANULE>),
    codes: Table<AtomicU8, Words>,
}

impl SmallBlocks {
    pub const fn new() -> Self {
        Self {
            mode: std::sync::atomic::AtomicU8::new(0),
            shortcuts: (Shortcuts::new(), Shortcuts::new()),
            codes: Table::new(),
        }
    }

    /// Promises, or denies for good, that blocks start at least 32 bytes apart; of two that do not, one may be lost. It
    /// has no effect after the first block.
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

    #[inline(always)]
    fn spaced_place(&self, start: usize) -> Option<Place> {
        Some(Place::new(self.shortcuts.0.leaf(start)?, start / (2 * SMALL_GRANULE)))
    }

    #[inline(always)]
    fn packed_place(&self, start: usize) -> Option<Place> {
        Some(Place::new(self.shortcuts.1.leaf(start)?, start / SMALL_GRANULE))
    }

    /// That of a small block at `start`, if it is mapped.
    #[inline(always)]
    pub fn place(&self, start: usize) -> Option<Place> {
        self.spaced_place(start).or_else(|| self.packed_place(start)).or_else(|| {
            // One test for both alignment and range.
            let position =
                (start & !((1 << INDEX_BITS) - SMALL_GRANULE) == 0).then(|| start >> self.shift())?;
            Some(Place::new(self.codes.leaf(position)?, position))
        })
    }

    /// The usual case of [`Self::insert`] where blocks are spaced, which makes no call. False if this is not it.
    #[inline(always)]
    pub fn insert_spaced(&self, entry: Entry) -> bool {
        let place = (entry.size < SMALL_LIMIT).then(|| self.spaced_place(entry.start)).flatten();
        place.inspect(|place| place.fill(entry)).is_some()
    }

    /// The same where blocks are packed, and only if no other small block starts inside.
    #[inline(always)]
    pub fn insert_packed(&self, entry: Entry) -> bool {
        let is_clear = |place: &Place| {
            let codes = place.leaf.slots[place.index..].get(..entry.size.div_ceil(SMALL_GRANULE));
            matches!(codes, Some([_, inside @ ..]) if inside.iter().all(|code| code.load(Relaxed) == 0))
        };
        let place = (entry.size < SMALL_LIMIT).then(|| self.packed_place(entry.start)).flatten();
        place.filter(is_clear).inspect(|place| place.fill(entry)).is_some()
    }

    /// For an entry that [`Entry::is_small`].
    #[inline]
    pub fn insert(&self, entry: Entry) {
        self.place(entry.start).or_else(|| self.map(entry.start)).inspect(|place| place.fill(entry));
    }

    #[cold]
    fn map(&self, start: usize) -> Option<Place> {
        let is_spaced = self.mode.fetch_or(SETTLED, Relaxed) & SPACED != 0;
        let leaf = self.codes.leaf_or_map(start >> self.shift())?;
        match is_spaced {
            true => self.shortcuts.0.add(start, leaf),
            false => self.shortcuts.1.add(start, leaf),
        }
        self.place(start)
    }

    /// The block that starts at `start`.
    #[inline(always)]
    pub fn at(&self, start: usize) -> Option<Small> {
        let place = self.place(start)?;
        let code = place.code().load(Acquire);
        Some(Small { place, code, entry: place.decode(code, start).filter(|entry| entry.start == start)? })
    }

    #[inline(always)]
    pub fn remove(&self, start: usize) -> Option<Entry> {
        Self::take(self.place(start)?, start, |entry| entry.start == start)
    }

    #[inline(always)]
    fn take(place: Place, address: usize, choose: impl Fn(&Entry) -> bool) -> Option<Entry> {
        let code = place.code().load(Acquire);
        let entry = place.decode(code, address).filter(choose);
        if entry.is_some() || code == CHANGING {
            place.clear();
        }
        entry
    }

    #[inline(always)]
    fn decode(&self, (leaf, position, code): (&'static Codes, usize, u8)) -> Option<Entry> {
        Place::new(leaf, position).decode(code, position << self.shift())
    }

    #[inline(always)]
    pub fn find(&self, address: usize) -> Option<Entry> {
        // A code stands for 32 bytes, so the last one may be that of a block which starts after the address.
        let nearest = self.codes.last_in_window(address >> self.shift(), odd_bit(!address))?;
        self.decode(nearest).filter(|entry| entry.holds(address))
    }

    /// As [`Self::find`], but it makes no call, and so may miss a block.
    #[inline(always)]
    pub fn find_without_call(&self, address: usize) -> Option<Entry> {
        let nearest = self.codes.last_in_leaf(address >> self.shift(), odd_bit(!address))??;
        self.decode(nearest).filter(|entry| address.wrapping_sub(entry.start) < entry.size)
    }

    /// Removes the blocks that start in `start..end` and that `choose` takes, and shows each to `removed`.
    #[inline]
    pub fn remove_chosen(
        &self,
        start: usize,
        end: usize,
        choose: impl Fn(&Entry) -> bool,
        mut removed: impl FnMut(Entry),
    ) {
        if start >= end {
            return;
        }
        let shift = self.shift();
        self.codes.scan_down(start >> shift, (end - 1) >> shift, |leaf, position, _| {
            let is_chosen = |entry: &Entry| (start..end).contains(&entry.start) && choose(entry);
            removed(Self::take(Place::new(leaf, position), position << shift, is_chosen)?);
            None::<()>
        });
    }
}
