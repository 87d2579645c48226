//! From the start of a small block to its word in the index, by one load where the table takes two. That second
//! load would be about a quarter of what tracking a block costs.
//!
//! A place here serves the first leaf that asks for it, for ever. Other leaves are reached through the table.

use super::table::{AtomicPtr, AtomicU32, AtomicUsize, LEVEL, Table};
use crate::sys::unusual;
use std::ptr::{from_ref, null_mut};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

const ALIGNMENT: usize = 16;
/// Enough for 16 GiB in one piece. Few in tests, so that leaves compete.
const PLACES: usize = if cfg!(test) { 4 } else { 1 << 12 };

/// For a table with a word for each `BYTES` of memory.
pub struct Shortcuts<const BYTES: usize> {
    /// Each is written after its leaf.
    keys: [AtomicUsize; PLACES],
    leaves: [AtomicPtr<[AtomicU32; LEVEL]>; PLACES],
}

impl<const BYTES: usize> Shortcuts<BYTES> {
    const SPAN: usize = LEVEL * BYTES;

    pub const fn new() -> Self {
        Self {
            keys: [const { AtomicUsize::new(0) }; _],
            leaves: [const { AtomicPtr::new(null_mut::<[AtomicU32; LEVEL]>()) }; _],
        }
    }

    /// Never 0, and the same for all the aligned starts in a leaf but for no other address.
    #[inline(always)]
    fn key(start: usize) -> usize {
        start | (Self::SPAN - ALIGNMENT)
    }

    /// Follows the growth of `table` at an aligned `start`, which may have mapped the next leaf too.
    pub fn add(&self, start: usize, table: &Table<AtomicU32>) {
        for start in [start, start.wrapping_add(Self::SPAN)] {
            let place = start / Self::SPAN % PLACES;
            if let Some(leaf) = table.leaf(start / BYTES).map(|leaf| from_ref(leaf).cast_mut())
                && self.leaves[place].compare_exchange(null_mut(), leaf, Relaxed, Relaxed).is_ok()
            {
                self.keys[place].store(Self::key(start), Release);
            }
        }
    }

    #[inline(always)]
    pub fn word(&self, start: usize) -> Option<&'static AtomicU32> {
        Some(&self.leaf(start)?[start % Self::SPAN / BYTES])
    }

    /// The words for `size` bytes from `start`, if one leaf has them all.
    #[inline(always)]
    pub fn words(&self, start: usize, size: usize) -> Option<&'static [AtomicU32]> {
        self.leaf(start)?[start % Self::SPAN / BYTES..].get(..size.div_ceil(BYTES))
    }

    #[inline(always)]
    fn leaf(&self, start: usize) -> Option<&'static [AtomicU32; LEVEL]> {
        let place = start / Self::SPAN % PLACES;
        if self.keys[place].load(Acquire) != Self::key(start) {
            unusual();
            return None;
        }
        // SAFETY: a place with a key has a leaf, which is a static reference.
        Some(unsafe { self.leaves[place].load(Relaxed).as_ref().unwrap_unchecked() })
    }
}
