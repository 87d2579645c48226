//! A set of addresses, kept coarsely, in which a search of any range takes time only for what it finds.
//!
//! A bit of level 0 stands for 512 bytes, and a bit of each higher level for a word of the one below. A mark sets its bit
//! in every level, from the top down. Only the owner of a range clears bits, and only those that stand for nothing outside
//! it, so no mark is lost to another thread.

use super::table::{AtomicU32, INDEX_BITS, Table};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

const GRANULE_BITS: u32 = 9;
const WORD_BITS: u32 = u32::BITS.ilog2();
/// A word of the highest stands for 16 GiB.
const LEVELS: u32 = 5;

pub struct Marks([Table<AtomicU32>; LEVELS as usize]);

/// A bit of this level stands for `1 << shift` bytes.
const fn shift(level: u32) -> u32 {
    GRANULE_BITS + level * WORD_BITS
}

impl Marks {
    pub const fn new() -> Self {
        Self([const { Table::new() }; _])
    }

    #[inline(always)]
    pub fn has(&self, address: usize) -> bool {
        let word = self.0[0].get(address >> shift(1));
        word.is_some_and(|word| word.load(Acquire) >> ((address >> shift(0)) % 32) & 1 != 0)
    }

    /// `None` if there is no room.
    #[inline]
    pub fn mark(&self, address: usize) -> Option<()> {
        let place = |level| (address >> shift(level + 1), 1 << ((address >> shift(level)) % 32));
        if self.has(address) {
            return Some(());
        }
        for level in (0..LEVELS).rev() {
            let (index, bit) = place(level);
            let word = self.0[level as usize].get_or_map(index)?;
            if word.load(Relaxed) & bit == 0 {
                word.fetch_or(bit, Release);
            }
        }
        Some(())
    }

    /// Shows `visit` the parts of `start..end` that may have marks, and takes the marks away. The caller owns the range.
    #[inline]
    pub fn take(&self, start: usize, end: usize, mut visit: impl FnMut(usize, usize)) {
        let end = end.min(1 << INDEX_BITS);
        if start < end {
            let level =
                (0..LEVELS).find(|&level| (end - start) >> shift(level + 1) == 0).unwrap_or(LEVELS - 1);
            for index in start >> shift(level + 1)..=(end - 1) >> shift(level + 1) {
                self.take_in(level, index, start, end, &mut visit);
            }
        }
    }

    fn take_in(
        &self,
        level: u32,
        index: usize,
        start: usize,
        end: usize,
        visit: &mut impl FnMut(usize, usize),
    ) {
        let Some(word) = self.0[level as usize].get(index) else { return };
        let (shift, first) = (shift(level), index << WORD_BITS);
        let (low, high) = ((start >> shift).saturating_sub(first), (((end - 1) >> shift) - first).min(31));
        let mut bits = word.load(Acquire) & (u32::MAX << low) & (u32::MAX >> (31 - high));
        while bits != 0 {
            let bit = bits.trailing_zeros();
            bits &= bits - 1;
            let part = first + bit as usize;
            let (from, to) = (start.max(part << shift), end.min((part + 1) << shift));
            if to - from == 1 << shift {
                word.fetch_and(!(1 << bit), Relaxed);
            }
            if level == 0 { visit(from, to) } else { self.take_in(level - 1, part, from, to, visit) }
        }
    }
}
