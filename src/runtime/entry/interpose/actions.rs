//! What the runtime does around each kind of function that it stands in for. Each action passes the caller's
//! arguments on to `next`, the function that the caller meant.

use crate::memory::{heap, stack};
use crate::sys::arch;
use std::ffi::c_int;

/// Every interposed function takes up to six words, and ignores those it lacks.
pub type Function = unsafe extern "C" fn(usize, usize, usize, usize, usize, usize) -> usize;
/// Enough for `free`, `realloc` and `operator delete`, whose fast paths have no register to spare.
pub type Short = unsafe extern "C" fn(usize, usize, usize) -> usize;
pub type Arguments = [usize; 6];

#[inline(always)]
pub unsafe fn pass_on(next: usize, [a, b, c, d, e, f]: Arguments) -> usize {
    // SAFETY: here and in all actions, `next` is a C function that takes these arguments.
    unsafe { std::mem::transmute::<usize, Function>(next)(a, b, c, d, e, f) }
}

#[inline(always)]
pub unsafe fn freeing(next: usize, [block, b, c, ..]: Arguments) -> usize {
    /// Apart, so that the usual case saves no registers.
    #[inline(never)]
    unsafe extern "C" fn any(block: usize, b: usize, c: usize, next: Short) -> usize {
        heap::forget_foreign(block);
        // SAFETY: as above.
        unsafe { next(block, b, c) }
    }
    // SAFETY: as above.
    unsafe {
        let next = std::mem::transmute::<usize, Short>(next);
        if heap::forget_small(block) { next(block, b, c) } else { any(block, b, c, next) }
    }
}

#[inline(always)]
pub unsafe fn resizing(next: usize, [block, size, c, ..]: Arguments) -> usize {
    // SAFETY: as above.
    let resize = || unsafe { std::mem::transmute::<usize, Short>(next)(block, size, c) };
    if block == 0 { resize() } else { heap::resize_foreign(block, size, resize) }
}

/// For a function that may free, move or resize its argument `BLOCK`. Even if it fails, the block is unknown.
pub unsafe fn taking<const BLOCK: usize>(next: usize, arguments: Arguments) -> usize {
    heap::forget_foreign(arguments[BLOCK]);
    // SAFETY: as above.
    unsafe { pass_on(next, arguments) }
}

/// For a function that frees blocks without naming them.
pub unsafe fn taking_any(next: usize, arguments: Arguments) -> usize {
    heap::forget_host_blocks();
    // SAFETY: as above.
    unsafe { pass_on(next, arguments) }
}

/// For a function that returns how many bytes of a block the program may use.
pub unsafe fn measuring(next: usize, arguments: Arguments) -> usize {
    // SAFETY: as above.
    let size = unsafe { pass_on(next, arguments) };
    heap::set_bounds(arguments[0], size);
    size
}

pub unsafe fn unmapping(next: usize, arguments @ [start, size, ..]: Arguments) -> usize {
    heap::unmap(start, size);
    // SAFETY: as above.
    unsafe { pass_on(next, arguments) }
}

pub unsafe fn mapping(next: usize, arguments @ [_, size, _, flags, ..]: Arguments) -> usize {
    // SAFETY: as above.
    let start = unsafe { pass_on(next, arguments) };
    if flags as c_int & libc::MAP_FIXED != 0 && start != libc::MAP_FAILED.addr() {
        heap::unmap(start, size);
    }
    start
}

pub unsafe fn remapping(next: usize, arguments @ [old, old_size, size, flags, ..]: Arguments) -> usize {
    heap::unmap(old, old_size);
    // SAFETY: as above.
    let start = unsafe { pass_on(next, arguments) };
    if flags as c_int & libc::MREMAP_FIXED != 0 && start != libc::MAP_FAILED.addr() {
        heap::unmap(start, size);
    }
    start
}

pub unsafe fn jumping(next: usize, arguments: Arguments) -> usize {
    // SAFETY: as above; `longjmp` requires a filled buffer.
    unsafe {
        stack::unwind(arch::jump_target(arguments[0] as *const usize));
        pass_on(next, arguments)
    }
}
