//! Shared virtual memory. Its blocks are heap blocks, which the pass records like any others.

use super::library::*;
use super::state;
use crate::memory::{heap, ranges};

pub fn allocated(start: usize, size: usize) {
    state().shared.insert(start, size);
}

/// A driver may keep the memory, so that no `free` follows.
pub fn freed(start: usize) {
    if state().shared.remove(&start).is_some() {
        heap::forget(start, None);
    }
}

/// Whether a tracked address is ordinary host memory, and all of the kernel's devices say that they cannot
/// use that.
pub fn is_out_of_reach(library: Library, kernel: Handle, address: usize) -> bool {
    const FINE_GRAIN_SYSTEM: usize = 1 << 2;
    let is_shared =
        state().shared.range(..=address).next_back().is_some_and(|(start, size)| address - start < *size);
    // A pool may lie in memory that uninstrumented code has allocated.
    if is_shared || ranges::find(address).is_some() {
        return false;
    }
    let context = library.about(kernel).word(KERNEL_CONTEXT);
    let lacks = |device| {
        library.about(device).word(DEVICE_SVM_CAPABILITIES).is_some_and(|can| can & FINE_GRAIN_SYSTEM == 0)
    };
    context
        .and_then(|context| library.about(context).words(CONTEXT_DEVICES))
        .is_some_and(|all| all.into_iter().all(lacks))
}
