//! A sparse array with 2^47 slots, in three levels that are mapped on first use and never unmapped.

use crate::{arch, process};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, Ordering};
// The index takes its atomics from here, so that the model checker can swap them along with the table.
pub use std::sync::atomic::{AtomicU32, AtomicU64};

pub const INDEX_BITS: u32 = 47;
const LEVEL_BITS: u32 = 18;
const LEVEL: usize = 1 << LEVEL_BITS;

/// # Safety
/// All-zero bytes must be a value of the type.
pub unsafe trait Zeroed: Sync + 'static {}
// SAFETY: zero is a number.
unsafe impl Zeroed for AtomicU32 {}
// SAFETY: zero is the null pointer.
unsafe impl<T: 'static> Zeroed for AtomicPtr<T> {}

type Level<T> = AtomicPtr<[T; LEVEL]>;

pub struct Table<T> {
    top: [Level<Level<T>>; 1 << (INDEX_BITS - 2 * LEVEL_BITS)],
}

#[inline(always)]
fn mapped<T: Zeroed>(level: &Level<T>) -> Option<&'static [T; LEVEL]> {
    // SAFETY: the pointer is null or comes from `map`, whose memory is zeroed and stays for ever.
    unsafe { level.load(Ordering::Acquire).as_ref() }
}

fn map<T: Zeroed>(level: &Level<T>) -> Option<&'static [T; LEVEL]> {
    mapped(level).or_else(|| {
        let fresh = process::map(size_of::<[T; LEVEL]>())?.cast().as_ptr();
        if level.compare_exchange(null_mut(), fresh, Ordering::AcqRel, Ordering::Acquire).is_err() {
            // SAFETY: another thread won, so nothing else has seen this mapping.
            unsafe { process::unmap(fresh.cast(), size_of::<[T; LEVEL]>()) };
        }
        mapped(level)
    })
}

impl<T: Zeroed> Table<T> {
    pub const fn new() -> Self {
        Self { top: [const { AtomicPtr::new(null_mut()) }; _] }
    }

    #[inline(always)]
    fn leaf(&self, index: usize) -> Option<&'static [T; LEVEL]> {
        mapped(&mapped(self.top.get(index >> (2 * LEVEL_BITS))?)?[(index >> LEVEL_BITS) % LEVEL])
    }

    /// `None` stands for a slot that is still zero.
    #[inline(always)]
    pub fn get(&self, index: usize) -> Option<&'static T> {
        Some(&self.leaf(index)?[index % LEVEL])
    }

    /// `None` if the index is too large or there is no room.
    #[inline(always)]
    pub fn get_or_map(&self, index: usize) -> Option<&'static T> {
        self.get(index).or_else(|| self.map(index))
    }

    #[cold]
    fn map(&self, index: usize) -> Option<&'static T> {
        let middle = map(self.top.get(index >> (2 * LEVEL_BITS))?)?;
        Some(&map(&middle[(index >> LEVEL_BITS) % LEVEL])?[index % LEVEL])
    }

    /// Visits the mapped slots from `last` down to `first`, until `visit` has an answer.
    #[inline(always)]
    pub fn scan_down<R>(
        &self,
        first: usize,
        mut last: usize,
        mut visit: impl FnMut(usize, &T) -> Option<R>,
    ) -> Option<R> {
        loop {
            let low = first.max(last - last % LEVEL);
            if let Some(leaf) = self.leaf(last) {
                for (offset, slot) in leaf[low % LEVEL..last % LEVEL + 1].iter().enumerate().rev() {
                    if let Some(answer) = visit(low + offset, slot) {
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

impl Table<AtomicU32> {
    pub const WINDOW: usize = arch::SCANNED_WORDS;

    /// The last slot that is not zero, of the [`Self::WINDOW`] that end with `last`.
    #[inline(always)]
    pub fn last_in_window(&self, last: usize) -> Option<(usize, u32)> {
        let Some(first) = (last % LEVEL).checked_sub(Self::WINDOW - 1) else {
            return self.last_by_steps(last);
        };
        let window = self.leaf(last)?[first..].first_chunk()?;
        let offset = arch::nonzero_words(window).checked_ilog2()? as usize;
        match window[offset].load(Ordering::Acquire) {
            0 => self.last_by_steps(last),
            word => Some((last - (Self::WINDOW - 1) + offset, word)),
        }
    }

    #[cold]
    fn last_by_steps(&self, last: usize) -> Option<(usize, u32)> {
        self.scan_down(last.saturating_sub(Self::WINDOW - 1), last, |index, word| {
            Some((index, word.load(Ordering::Acquire))).filter(|&(_, word)| word != 0)
        })
    }
}
