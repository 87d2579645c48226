//! Notices the libraries that are loaded in a way that keeps their calls from the runtime.
//!
//! The loader searches the run path of whoever called it. So these hooks look at the arguments, and then jump.

use super::redirect::Redirect;
use crate::memory::heap;
use crate::sys::allocator::Releases;
use crate::sys::arch::look_then_jump;
use std::ffi::c_int;
use std::sync::atomic::AtomicUsize;

static OPEN: AtomicUsize = AtomicUsize::new(0);
static OPEN_IN: AtomicUsize = AtomicUsize::new(0);
static LOOK_UP: AtomicUsize = AtomicUsize::new(0);

/// With `RTLD_DEEPBIND` a library finds the C library's `munmap` first. That symbol cannot be moved as `free` is, since
/// UCX and Open MPI patch the code at its address.
extern "C" fn opening(_name: usize, flags: c_int) {
    if flags & libc::RTLD_DEEPBIND != 0 {
        heap::give_up(Releases::Unmap);
    }
}

/// Another namespace has a C library of its own.
extern "C" fn opening_in(namespace: libc::Lmid_t, name: usize, flags: c_int) {
    if namespace != libc::LM_ID_BASE {
        heap::give_up(Releases::Unmap);
        heap::give_up(Releases::Other);
    }
    opening(name, flags);
}

/// A program asks for a function of the library that it has opened, and that may have brought MPI along.
extern "C" fn looking_up() {
    crate::checks::mpi::notice_library();
}

pub static LOADER: &[Redirect] = &[
    Redirect { name: c"dlopen", hook: look_then_jump!(opening, OPEN), original: &OPEN },
    Redirect { name: c"dlmopen", hook: look_then_jump!(opening_in, OPEN_IN), original: &OPEN_IN },
    Redirect { name: c"dlsym", hook: look_then_jump!(looking_up, LOOK_UP), original: &LOOK_UP },
];
