//! Stands in for instrumented code's calls of `free` and `operator delete`, so that a block is looked up once
//! although the call may come by the runtime's own `free`.

use super::{Function, NEXT};
use crate::{arch, heap};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Where libstdc++ has its forms of `operator delete`, and over how many bytes.
static DELETES: [AtomicUsize; 2] = [const { AtomicUsize::new(0) }; _];

/// These functions of one library pass their block on to a function that is interposed.
pub fn leave_to_free(functions: impl Iterator<Item = usize> + Clone) {
    if let (Some(first), Some(last)) = (functions.clone().min(), functions.max()) {
        DELETES[0].store(first, Relaxed);
        DELETES[1].store(last - first + 1, Relaxed);
    }
}

unsafe extern "C" {
    fn __typeart_export_free(start: usize, b: usize, c: usize) -> usize;
}

/// `free` is the function that the code calls, and takes the first three words.
#[unsafe(no_mangle)]
unsafe extern "C" fn __typeart_release(start: usize, b: usize, c: usize, site: u32, free: Function) -> usize {
    let address = free as usize;
    let is_own = address == __typeart_export_free as Function as usize;
    let is_delete = || address.wrapping_sub(DELETES[0].load(Relaxed)) < DELETES[1].load(Relaxed);
    // SAFETY: the arguments go to the function that the caller meant, or to the one that it would call.
    unsafe {
        if is_own && heap::forget_small(start) {
            NEXT[0].get()(start, b, c)
        } else if !heap::is_watched() && (is_own || is_delete()) {
            free(start, b, c)
        } else {
            release_at_site(start, b, c, site, free)
        }
    }
}

#[inline(never)]
unsafe extern "C" fn release_at_site(start: usize, b: usize, c: usize, site: u32, free: Function) -> usize {
    heap::__typeart_forget(start, site);
    let releasing = &arch::thread().releasing;
    releasing.set(start);
    // SAFETY: as above.
    unsafe { free(start, b, c) };
    releasing.set(0);
    0
}
