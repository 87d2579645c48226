//! Stands in for instrumented code's calls of `free`, `operator delete` and `realloc`, so that a block is looked
//! up once although the call may come by the runtime's own function of that name.

use super::actions::Short;
use super::exports::NEXT;
use crate::memory::heap;
use crate::memory::thread;
use crate::model::SiteId;
use crate::sys::unusual;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Positions in [`NEXT`].
const FREE: usize = 0;
const REALLOC: usize = 1;

/// Where libstdc++ has its forms of `operator delete`, and over how many bytes.
static DELETES: [AtomicUsize; 2] = [const { AtomicUsize::new(0) }; _];

/// These functions of one library do nothing but call the runtime's `free`, so they can be skipped.
pub fn take_for_free(functions: impl Iterator<Item = usize> + Clone) {
    if let (Some(first), Some(last)) = (functions.clone().min(), functions.max()) {
        DELETES[0].store(first, Relaxed);
        DELETES[1].store(last - first + 1, Relaxed);
    }
}

unsafe extern "C" {
    fn __typeart_export_free(start: usize, b: usize, c: usize) -> usize;
    fn __typeart_export_realloc(start: usize, size: usize, c: usize) -> usize;
}

#[inline(always)]
fn next(position: usize) -> Short {
    // SAFETY: the address is that of a C function.
    unsafe { std::mem::transmute::<usize, Short>(NEXT[position].get()) }
}

#[inline(always)]
fn is_own_free(function: Short) -> bool {
    function as usize == __typeart_export_free as Short as usize || {
        unusual();
        (function as usize).wrapping_sub(DELETES[0].load(Relaxed)) < DELETES[1].load(Relaxed)
    }
}

/// `free` is the function that the code calls, and takes the first three words.
#[inline(always)]
pub unsafe fn release(start: usize, b: usize, c: usize, site: u32, free: usize) {
    // SAFETY: here and below, the arguments go to the function that the caller meant, or to the one that it calls.
    unsafe {
        let free = std::mem::transmute::<usize, Short>(free);
        if is_own_free(free) && heap::forget_small(start) {
            heap::note_small_free(start, site);
            next(FREE)(start, b, c);
        } else {
            release_at_site(start, b, c, site, free);
        }
    }
}

#[inline(never)]
unsafe extern "C" fn release_at_site(start: usize, b: usize, c: usize, site: u32, free: Short) -> usize {
    heap::forget(start, SiteId::from_low_bits(site.into()));
    if is_own_free(free) {
        // SAFETY: as above.
        return unsafe { next(FREE)(start, b, c) };
    }
    let releasing = &thread().releasing;
    releasing.set(start);
    // SAFETY: as above.
    let result = unsafe { free(start, b, c) };
    releasing.set(0);
    result
}

/// `realloc` is the function that the code calls.
#[inline(always)]
pub unsafe fn resize(start: usize, size: usize, site: u32, realloc: usize, caller: usize) -> usize {
    /// Apart, so that allocating saves few registers.
    #[inline(never)]
    extern "C" fn existing(start: usize, size: usize, site: u32, realloc: Short, caller: usize) -> usize {
        // SAFETY: as above.
        heap::resize(start, size, site, caller, || unsafe { realloc(start, size, 0) })
    }
    let is_own = realloc == __typeart_export_realloc as Short as usize;
    // SAFETY: as above.
    let called = unsafe { std::mem::transmute::<usize, Short>(realloc) };
    let realloc = if is_own { next(REALLOC) } else { called };
    if start != 0 {
        return existing(start, size, site, realloc, caller);
    }
    // SAFETY: as above.
    let result = unsafe { realloc(0, size, 0) };
    heap::record(result, size, site, caller);
    result
}
