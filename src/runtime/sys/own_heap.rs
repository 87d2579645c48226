//! The allocator of the runtime's own data. The program's may be instrumented, not yet initialised, or watched by a leak
//! checker.
//!
//! A signal handler that has interrupted it gets memory from a reserve, which is never reused, and leaks what it frees.

use super::lock::{Level, Lock};
use super::pages;
use dlmalloc::Dlmalloc;
use std::alloc::{GlobalAlloc, Layout};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

const RESERVE_BYTES: usize = 32 << 20;

static HEAP: Lock<Dlmalloc> = Lock::new(Level::Allocator, Dlmalloc::new());
/// 0 until the reserve is needed.
static RESERVE: AtomicUsize = AtomicUsize::new(0);
static RESERVE_USED: AtomicUsize = AtomicUsize::new(0);

/// The memory is zeroed.
#[cold]
fn from_reserve(layout: Layout) -> *mut u8 {
    if RESERVE.load(Relaxed) == 0 {
        let Some(start) = pages::map(RESERVE_BYTES) else { return null_mut() };
        // If another thread is faster, this mapping stays unused.
        let _ = RESERVE.compare_exchange(0, start.as_ptr() as usize, Relaxed, Relaxed);
    }
    let bytes = layout.size() + layout.align();
    let take = |used: usize| used.checked_add(bytes).filter(|&end| end <= RESERVE_BYTES);
    let offset = RESERVE_USED.fetch_update(Relaxed, Relaxed, take);
    offset.map_or(0, |offset| (RESERVE.load(Relaxed) + offset).next_multiple_of(layout.align())) as *mut u8
}

fn is_from_reserve(block: *mut u8) -> bool {
    let start = RESERVE.load(Relaxed);
    start != 0 && block.addr().wrapping_sub(start) < RESERVE_BYTES
}

pub struct OwnHeap;

// SAFETY: blocks come from dlmalloc or from the reserve, and only dlmalloc's own go back to it.
unsafe impl GlobalAlloc for OwnHeap {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: here and below, the caller's promises are those that dlmalloc asks for.
        let allocate = |heap: &mut Dlmalloc| unsafe { heap.malloc(layout.size(), layout.align()) };
        HEAP.lock_if_safe().map_or_else(|| from_reserve(layout), |mut heap| allocate(&mut heap))
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        let allocate = |heap: &mut Dlmalloc| unsafe { heap.calloc(layout.size(), layout.align()) };
        HEAP.lock_if_safe().map_or_else(|| from_reserve(layout), |mut heap| allocate(&mut heap))
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        if let Some(mut heap) = HEAP.lock_if_safe().filter(|_| !is_from_reserve(block)) {
            // SAFETY: as above.
            unsafe { heap.free(block, layout.size(), layout.align()) };
        }
    }
}
