//! From the start of a small block to its leaf in the index, by one load where the table takes two. That second
//! load would be about a quarter of what tracking a block costs.
//!
//! A place here serves the first leaf that asks for it, for ever. Other leaves are reached through the table.

use super::table::{AtomicPtr, AtomicUsize, LEVEL};
use crate::sys::unusual;
use std::ptr::{from_ref, null_mut};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

const ALIGNMENT: usize = 16;
/// Enough for 16 GiB in one piece. Few in tests, so that leaves compete.
const PLACES: usize = if cfg!(test) { 4 } else { 1 << 12 };

/// For a table with a slot for each `BYTES` of memory.
pub struct Shortcuts<L, const BYTES: usize> {
    /// Each is written after its leaf.
    keys: [AtomicUsize; PLACES],
    leaves: [AtomicPtr<L>; PLACES],
}

impl<L, const BYTES: usize> Shortcuts<L, BYTES> {
    const SPAN: usize = LEVEL * BYTES;

    pub const fn new() -> Self {
        Self {
            keys: [const { AtomicUsize::new(0) }; _],
            leaves: [const { AtomicPtr::new(null_mut::<L>()) }; _],
        }
    }

    /// Never 0, and the same for all the aligned starts in a leaf but for no other address.
    #[inline(always)]
    fn key(start: usize) -> usize {
        start | (Self::SPAN - ALIGNMENT)
    }

    /// `leaf` is the one for an aligned `start`.
    pub fn add(&self, start: usize, leaf: &'static L) {
        let place = start / Self::SPAN % PLACES;
        if self.leaves[place]
            .compare_exchange(null_mut(), from_ref(leaf).cast_mut(), Relaxed, Relaxed)
            .is_ok()
        {
            self.keys[place].store(Self::key(start), Release);
        }
    }

    #[inline(always)]
    pub fn leaf(&self, start: usize) -> Option<&'static L> {
        let place = start / Self::SPAN % PLACES;
        if self.keys[place].load(Acquire) != Self::key(start) {
            unusual();
            return None;
        }
        // SAFETY: a place with a key has a leaf, which is a static reference.
        Some(unsafe { self.leaves[place].load(Relaxed).as_ref().unwrap_unchecked() })
    }
}
