//! Remembers which questions about types had the answer yes, since programs ask the same ones in loops.
//!
//! A question is kept as a 64-bit hash. A collision could only hide a fault, and never invent one.

use super::{Rules, Run};
use crate::memory::Block;
use std::hash::{BuildHasher, Hasher};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use typeart_layout::Shape;

static MATCHED: [AtomicU64; 1 << 10] = [const { AtomicU64::new(0) }; _];

#[derive(Clone, Copy)]
pub struct Key(u64);

impl Key {
    /// The run must lie inside the block, with its lowest byte at `offset`.
    #[inline(always)]
    pub fn new(block: &Block, offset: usize, run: Run, rules: Rules) -> Self {
        let element = block.ty.size;
        let within =
            |bytes: usize| if element.is_power_of_two() { bytes & (element - 1) } else { bytes % element };
        // All elements of an array are alike, so with one item in each, two items stand for any number.
        let is_array = block.shape == Shape::Array && within(block.size) == 0;
        let place = if is_array { (within(offset), 0) } else { (offset, block.size) };
        let count = if is_array && run.stride == element as i64 { run.count.min(2) } else { run.count };
        let flags = [rules.strict, rules.puns, rules.only_bounds, block.site.is_weak()];
        let modes = flags.into_iter().fold(block.shape as u8, |modes, flag| modes << 1 | u8::from(flag));
        let ty = (block.ty.id as u64) << 8 | u64::from(modes);
        let pairs =
            [(ty, run.item.identity), (place.0 as u64, place.1 as u64), (count as u64, run.stride as u64)];
        let mut hasher = foldhash::fast::FixedState::with_seed(0).build_hasher();
        for (high, low) in pairs {
            hasher.write_u128(u128::from(high) << 64 | u128::from(low));
        }
        Self(hasher.finish() | 1)
    }

    #[inline(always)]
    fn slot(self) -> &'static AtomicU64 {
        &MATCHED[(self.0 >> (u64::BITS - MATCHED.len().ilog2())) as usize]
    }

    #[inline(always)]
    pub fn has_matched(self) -> bool {
        self.slot().load(Relaxed) == self.0
    }

    pub fn note_match(self) {
        self.slot().store(self.0, Relaxed);
    }
}
