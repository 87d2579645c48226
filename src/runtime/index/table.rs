//! A sparse array with 2^47 slots, in three levels that are mapped on first use and never unmapped.

use crate::sys::{arch, pages};
use std::ptr::null_mut;
use std::sync::atomic::Ordering;
// The index takes its atomics from here, so that the model checker can swap them along with the table.
pub use std::sync::atomic::{AtomicPtr, AtomicU8, AtomicU32, AtomicU64, AtomicUsize};

pub const INDEX_BITS: u32 = 47;
const LEVEL_BITS: u32 = 18;
pub const LEVEL: usize = 1 << LEVEL_BITS;
/// How many bytes one scan covers.
pub const WINDOW: usize = arch::SCANNED_BYTES;

/// # Safety
/// All-zero bytes must be a value of the type.
pub unsafe trait Zeroed: Sync + 'static {}
// SAFETY: zero is a number.
unsafe impl Zeroed for AtomicU32 {}
// SAFETY: as above.
unsafe impl Zeroed for AtomicU8 {}
// SAFETY: it has no bytes.
unsafe impl Zeroed for () {}
// SAFETY: zero is the null pointer.
unsafe impl<T: 'static> Zeroed for AtomicPtr<T> {}
// SAFETY: each element is zeroed.
unsafe impl<T: Zeroed, const N: usize> Zeroed for [T; N] {}
// SAFETY: each field is zeroed.
unsafe impl<T: Zeroed, E: Zeroed> Zeroed for Leaf<T, E> {}

/// The last level. `extra` is whatever else its user keeps for these slots.
#[repr(C)]
pub struct Leaf<T, E> {
    pub slots: [T; LEVEL],
    pub extra: E,
}

type Middle<T, E> = [AtomicPtr<Leaf<T, E>>; LEVEL];

pub struct Table<T, E = ()> {
    top: [AtomicPtr<Middle<T, E>>; 1 << (INDEX_BITS - 2 * LEVEL_BITS)],
}

#[inline(always)]
fn mapped<L: Zeroed>(level: &AtomicPtr<L>) -> Option<&'static L> {
    // SAFETY: the pointer is null or comes from `map`, whose memory is zeroed and stays for ever.
    unsafe { level.load(Ordering::Acquire).as_ref() }
}

fn map<L: Zeroed>(level: &AtomicPtr<L>) -> Option<&'static L> {
    mapped(level).or_else(|| {
        let fresh = pages::map(size_of::<L>())?.cast().as_ptr();
        if level.compare_exchange(null_mut(), fresh, Ordering::AcqRel, Ordering::Acquire).is_err() {
            // SAFETY: another thread won, so nothing else has seen this mapping.
            unsafe { pages::unmap(fresh.cast(), size_of::<L>()) };
        }
        mapped(level)
    })
}

impl<T: Zeroed, E: Zeroed> Table<T, E> {
    pub const fn new() -> Self {
        Self { top: [const { AtomicPtr::new(null_mut()) }; _] }
    }

    #[inline(always)]
    pub fn leaf(&self, index: usize) -> Option<&'static Leaf<T, E>> {
        mapped(&mapped(self.top.get(index >> (2 * LEVEL_BITS))?)?[(index >> LEVEL_BITS) % LEVEL])
    }

    /// `None` if the index is too large or there is no room.
    #[inline(always)]
    pub fn leaf_or_map(&self, index: usize) -> Option<&'static Leaf<T, E>> {
        self.leaf(index).or_else(|| self.map(index))
    }

    /// `None` stands for a slot that is still zero.
    #[inline(always)]
    pub fn get(&self, index: usize) -> Option<&'static T> {
        Some(&self.leaf(index)?.slots[index % LEVEL])
    }

    #[inline(always)]
    pub fn get_or_map(&self, index: usize) -> Option<&'static T> {
        Some(&self.leaf_or_map(index)?.slots[index % LEVEL])
    }

    #[cold]
    fn map(&self, index: usize) -> Option<&'static Leaf<T, E>> {
        map(&map(self.top.get(index >> (2 * LEVEL_BITS))?)?[(index >> LEVEL_BITS) % LEVEL])
    }

    /// Visits the mapped slots from `last` down to `first`, until `visit` has an answer.
    #[inline(always)]
    pub fn scan_down<R>(
        &self,
        first: usize,
        mut last: usize,
        mut visit: impl FnMut(&'static Leaf<T, E>, usize, &T) -> Option<R>,
    ) -> Option<R> {
        loop {
            let has_leaves = self.top.get(last / LEVEL / LEVEL).and_then(mapped).is_some();
            let low = first.max(last - last % if has_leaves { LEVEL } else { LEVEL * LEVEL });
            if let Some(leaf) = has_leaves.then(|| self.leaf(last)).flatten() {
                for (offset, slot) in leaf.slots[low % LEVEL..last % LEVEL + 1].iter().enumerate().rev() {
                    if let Some(answer) = visit(leaf, low + offset, slot) {
                        return Some(answer);
                    }
                }
            }
            if low == first {
                return None;
            }
            last = low - 1;
        }
    }
}

#[inline(always)]
fn counts(byte: u8, is_last: bool, unwanted: u8) -> bool {
    byte != 0 && byte & (u8::from(is_last) * unwanted) == 0
}

/// A slot's leaf, index and value.
type Found<E> = (&'static Leaf<AtomicU8, E>, usize, u8);

impl<E: Zeroed> Table<AtomicU8, E> {
    /// The last slot that is not zero, of the [`WINDOW`] that end with `last`. That one itself counts as
    /// zero if it has a bit of `unwanted`.
    #[inline(always)]
    pub fn last_in_window(&self, last: usize, unwanted: u8) -> Option<Found<E>> {
        self.last_in_leaf(last, unwanted).unwrap_or_else(|| self.last_by_steps(last, unwanted))
    }

    /// The same by one vector scan, or `None` if the window spans two leaves or changes meanwhile.
    #[inline(always)]
    pub fn last_in_leaf(&self, last: usize, unwanted: u8) -> Option<Option<Found<E>>> {
        let first = (last % LEVEL).checked_sub(WINDOW - 1)?;
        let Some(leaf) = self.leaf(last) else { return Some(None) };
        let window = leaf.slots[first..].first_chunk()?;
        let ignored = u32::from(window[WINDOW - 1].load(Ordering::Relaxed) & unwanted != 0);
        let nonzero = arch::nonzero_bytes(window) & (u32::MAX >> ignored);
        let Some(offset) = nonzero.checked_ilog2() else { return Some(None) };
        let index = last - (WINDOW - 1) + offset as usize;
        let byte = window[offset as usize].load(Ordering::Acquire);
        counts(byte, index == last, unwanted).then_some(Some((leaf, index, byte)))
    }

    #[cold]
    fn last_by_steps(&self, last: usize, unwanted: u8) -> Option<Found<E>> {
        self.scan_down(last.saturating_sub(WINDOW - 1), last, |leaf, index, byte| {
            Some((leaf, index, byte.load(Ordering::Acquire)))
                .filter(|it| counts(it.2, index == last, unwanted))
        })
    }
}
