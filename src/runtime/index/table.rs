//! A sparse array with 2^47 slots, in three levels that are mapped on first use and never unmapped.

pub use crate::sys::arch::fetch_ahead;
use crate::sys::{arch, pages};
use std::ptr::null_mut;
use std::sync::atomic::Ordering;
// The index takes its atomics from here, so that the model checker can swap them along with the table.
pub use std::sync::atomic::{AtomicPtr, AtomicU32, AtomicU64, AtomicUsize};

pub const INDEX_BITS: u32 = 47;
const LEVEL_BITS: u32 = 18;
pub const LEVEL: usize = 1 << LEVEL_BITS;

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
        let fresh = pages::map(size_of::<[T; LEVEL]>())?.cast().as_ptr();
        if level.compare_exchange(null_mut(), fresh, Ordering::AcqRel, Ordering::Acquire).is_err() {
            // SAFETY: another thread won, so nothing else has seen this mapping.
            unsafe { pages::unmap(fresh.cast(), size_of::<[T; LEVEL]>()) };
        }
        mapped(level)
    })
}

impl<T: Zeroed> Table<T> {
    pub const fn new() -> Self {
        Self { top: [const { AtomicPtr::new(null_mut()) }; _] }
    }

    #[inline(always)]
    pub fn leaf(&self, index: usize) -> Option<&'static [T; LEVEL]> {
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
            let has_leaves = self.top.get(last / LEVEL / LEVEL).and_then(mapped).is_some();
            let low = first.max(last - last % if has_leaves { LEVEL } else { LEVEL * LEVEL });
            if let Some(leaf) = has_leaves.then(|| self.leaf(last)).flatten() {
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

#[inline(always)]
fn counts(word: u32, is_last: bool, unwanted: u32) -> bool {
    word != 0 && word & (u32::from(is_last) * unwanted) == 0
}

impl Table<AtomicU32> {
    pub const WINDOW: usize = arch::SCANNED_WORDS;

    /// The last slot that is not zero, of the [`Self::WINDOW`] that end with `last`. That one itself counts as
    /// zero if it has a bit of `unwanted`.
    #[inline(always)]
    pub fn last_in_window(&self, last: usize, unwanted: u32) -> Option<(usize, u32)> {
        self.last_in_leaf(last, unwanted).unwrap_or_else(|| self.last_by_steps(last, unwanted))
    }

    /// The same by one vector scan, or `None` if the window spans two leaves or changes meanwhile.
    #[inline(always)]
    pub fn last_in_leaf(&self, last: usize, unwanted: u32) -> Option<Option<(usize, u32)>> {
        let first = (last % LEVEL).checked_sub(Self::WINDOW - 1)?;
        let Some(window) = self.leaf(last).and_then(|leaf| leaf[first..].first_chunk()) else {
            return Some(None);
        };
        let ignored = u32::from(window[Self::WINDOW - 1].load(Ordering::Relaxed) & unwanted != 0);
        let nonzero = arch::nonzero_words(window) & (u32::MAX >> ignored);
        let Some(offset) = nonzero.checked_ilog2() else { return Some(None) };
        let index = last - (Self::WINDOW - 1) + offset as usize;
        let word = window[offset as usize].load(Ordering::Acquire);
        counts(word, index == last, unwanted).then_some(Some((index, word)))
    }

    /// Maps the leaf of `index`. Where the leaf before it is well filled, this one and the next share a huge page,
    /// which spares page faults, and makes a lookup among many blocks miss only the cache and not the TLB too.
    #[cold]
    pub fn grow(&self, index: usize) {
        const SAMPLES: usize = 64;
        const _: () = assert!(2 * size_of::<[AtomicU32; LEVEL]>() == pages::HUGE_PAGE);
        let (number, first) = (index / LEVEL, index - index % LEVEL);
        let is_filled = |sample| {
            first.checked_sub(sample * LEVEL / SAMPLES).and_then(|last| self.last_in_window(last, 0))
        };
        if number.is_multiple_of(2)
            && self.leaf(index).is_none()
            && (1..=SAMPLES).filter_map(is_filled).count() > SAMPLES * 3 / 4
            && let Some(middle) = self.top.get(number / LEVEL).and_then(map)
            && let Some(page) = pages::map_huge_page()
        {
            for half in 0..2 {
                // If another thread has been faster, this half stays unused.
                let leaf = page.cast::<[AtomicU32; LEVEL]>().as_ptr().wrapping_add(half);
                let level = &middle[number % LEVEL + half];
                let _ = level.compare_exchange(null_mut(), leaf, Ordering::AcqRel, Ordering::Acquire);
            }
        }
        self.get_or_map(index);
    }

    #[cold]
    fn last_by_steps(&self, last: usize, unwanted: u32) -> Option<(usize, u32)> {
        self.scan_down(last.saturating_sub(Self::WINDOW - 1), last, |index, word| {
            Some((index, word.load(Ordering::Acquire)))
                .filter(|&(_, word)| counts(word, index == last, unwanted))
        })
    }
}
