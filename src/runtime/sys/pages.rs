//! The runtime's own pages, and the limits of the process's address space.

use super::log::out_of_room;
use super::{KeepErrno, arch};
use std::ptr::NonNull;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

pub const PAGE: usize = 4096;

static MAPPED: AtomicUsize = AtomicUsize::new(0);

pub fn limit(resource: libc::__rlimit_resource_t) -> u64 {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: 0 };
    // SAFETY: `limit` is writable.
    unsafe { libc::getrlimit(resource, &mut limit) };
    limit.rlim_cur
}

/// How much the runtime may map in all. Under `ulimit -v` or `-d`, the program keeps most of its allowance.
pub fn room() -> usize {
    (limit(libc::RLIMIT_AS).min(limit(libc::RLIMIT_DATA)) / 4) as usize
}

/// Zeroed pages, straight from the kernel, since `mmap` may be interposed.
pub fn map(bytes: usize) -> Option<NonNull<u8>> {
    static EXHAUSTED: AtomicBool = AtomicBool::new(false);
    if EXHAUSTED.load(Relaxed) {
        return None;
    }
    let _errno = KeepErrno::new();
    let (access, flags) =
        (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE);
    let address = match MAPPED.fetch_add(bytes, Relaxed) + bytes <= room() {
        // SAFETY: a new anonymous mapping touches no existing memory.
        true => unsafe { libc::syscall(libc::SYS_mmap, 0usize, bytes, access, flags, -1, 0usize) },
        false => -1,
    };
    if address == -1 {
        EXHAUSTED.store(true, Relaxed);
        out_of_room();
        return None;
    }
    NonNull::new(address as *mut u8)
}

/// # Safety
/// The pages must come from [`map`], and be out of use.
pub unsafe fn unmap(start: *mut u8, bytes: usize) {
    MAPPED.fetch_sub(bytes, Relaxed);
    // SAFETY: the caller's promise.
    unsafe { libc::syscall(libc::SYS_munmap, start, bytes) };
}

/// The upper end of the calling thread's stack, and its likely size.
pub fn stack_bounds() -> (usize, usize) {
    const USUAL: usize = 8 << 20;
    // SAFETY: these calls only read the process's state.
    let (is_first, first_top) = unsafe {
        (
            libc::syscall(libc::SYS_gettid) == i64::from(libc::getpid()),
            libc::getauxval(libc::AT_RANDOM) as usize,
        )
    };
    let (size, pointer) = (limit(libc::RLIMIT_STACK) as usize, arch::thread_pointer());
    // After a fork, the first thread may run on the stack of a thread that was created.
    if is_first && pointer.wrapping_sub(arch::stack_pointer()) > USUAL {
        (first_top, size.min(1 << 36))
    } else {
        (pointer, if size as u64 == libc::RLIM_INFINITY { USUAL } else { size.max(USUAL) })
    }
}
