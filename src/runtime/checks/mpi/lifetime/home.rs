//! The memory that a pending buffer lies in, and a sample of its contents.

use super::index::Span;
use crate::index::Entry;
use crate::matcher::Run;
use crate::memory::stack::Life;
use crate::memory::{self, Block};
use crate::sys::mapping::read_if_mapped;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use typeart_layout::ledger::mix;
use typeart_layout::{Purpose, Space};

/// So many words of a buffer are compared, evenly spread. That is all of one with up to 256 bytes.
const DENSE_SAMPLES: i64 = 32;
const SPARSE_SAMPLES: i64 = 8;

#[derive(Clone, Copy)]
pub enum Home {
    /// The start of the block.
    Heap(usize),
    Local(Life),
    Global,
    Freed,
    Unknown,
}

/// A pool or a declared allocator may hand out a device's memory as if it were the host's. A vendor maps that in
/// units of at least 2 MB, so the kernel is asked once for each.
#[inline(always)]
fn is_readable(address: usize) -> bool {
    static READABLE: [AtomicUsize; 256] = [const { AtomicUsize::new(0) }; _];
    let unit = (address >> 21) + 1;
    let known = &READABLE[unit % READABLE.len()];
    known.load(Relaxed) == unit
        || read_if_mapped(address & !7).inspect(|_| known.store(unit, Relaxed)).is_some()
}

impl Home {
    /// Also says whether the host can read all of the span.
    #[inline(always)]
    pub fn of((low, high): Span, record: Option<Entry>) -> (Self, bool) {
        let Some(block) = record.map(Block::of).filter(|it| it.bounds().start <= low as usize) else {
            return (Self::Unknown, false);
        };
        let is_inside =
            high as usize <= block.bounds().end && matches!(block.space(), Space::Host | Space::Pinned);
        match block.origin().purpose {
            _ if block.is_on_heap() => {
                (Self::Heap(block.allocation_start()), is_inside && is_readable(low as usize))
            }
            Purpose::Stack => {
                Life::of(block.start).map_or((Self::Unknown, false), |it| (Self::Local(it), is_inside))
            }
            Purpose::Global => (Self::Global, is_inside),
            _ => (Self::Unknown, false),
        }
    }

    #[inline(always)]
    pub fn has_died(&self) -> bool {
        match self {
            Self::Local(life) => life.has_ended() == Some(true),
            home => matches!(home, Self::Freed),
        }
    }

    #[inline(always)]
    pub fn may_have_died(&self) -> bool {
        self.has_died() || matches!(self, Self::Local(life) if life.has_ended().is_none())
    }

    /// Whether the memory at this address is still the same.
    #[inline(always)]
    pub fn lives(&self, address: i64) -> bool {
        match self {
            Self::Local(life) => life.has_ended() == Some(false),
            Self::Heap(_) if memory::heap::are_frees_all_heard() => true,
            Self::Heap(_) | Self::Global => memory::find_record(address as usize).is_some(),
            Self::Freed | Self::Unknown => false,
        }
    }
}

/// A hash of some of the run's bytes, and of none between its elements.
///
/// # Safety
/// The run must have this span and not be empty, and its memory must be readable.
#[inline(always)]
pub unsafe fn sample(run: Run, (low, high): Span) -> u64 {
    // SAFETY: each address and size below lies in a scalar of the run, or in a run without gaps.
    let read = |address: i64, size: i64| unsafe {
        match size {
            8.. => (address as *const u64).read_unaligned(),
            4.. => (address as *const u32).read_unaligned().into(),
            _ => (0..size).fold(0, |word, at| word << 8 | u64::from(*((address + at) as *const u8))),
        }
    };
    let add = |sum: u64, word: u64| (sum.rotate_left(23) ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    if !run.is_dense() {
        let scalars = (0..SPARSE_SAMPLES).map(|step| run.scalar_at(step, SPARSE_SAMPLES - 1));
        return scalars.map(|(address, size)| read(address, size)).fold(0, mix);
    }
    let (last, step) = (read((high - 8).max(low), high - low), (high - low) / DENSE_SAMPLES);
    (low..high - 8).step_by(step.max(8) as usize).map(|address| read(address, 8)).fold(last, add)
}
