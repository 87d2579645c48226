//! The runtime's life in a process: start-up, the loading of units, `fork` and exit. This is the top layer, and the
//! only one that starts the others.

use crate::checks::{self, gpu};
use crate::entry::{export, interpose, unit};
use crate::memory::{heap, stack};
use crate::report;
use crate::sys::{KeepErrno, OPTIONS, lock, log};
use std::ffi::{CStr, c_int, c_void};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// Runs before the constructors of whatever links the shared runtime. In a static link, and in a cycle of
/// libraries, the first unit calls [`start`].
#[cfg(not(test))]
#[used]
#[unsafe(link_section = ".init_array.00001")]
static CONSTRUCTOR: extern "C" fn() = start;

extern "C" fn start() {
    static STARTED: AtomicBool = AtomicBool::new(false);
    if STARTED.swap(true, Relaxed) {
        return;
    }
    let _errno = KeepErrno::new();
    if OPTIONS.log {
        log::start_tracing();
        heap::watch_all();
    }
    interpose::start();
    stack::start();
    checks::start();
    report::start();
    // SAFETY: the handlers stay loaded. Registered this early, they run after the program's own at exit and before a
    // fork, and ahead of those in the child.
    unsafe {
        libc::pthread_atfork(Some(lock::before_fork), Some(lock::after_fork), Some(in_child));
        if OPTIONS.check {
            on_exit(exiting, std::ptr::null_mut());
        }
    }
}

unsafe extern "C" {
    fn on_exit(handler: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
}

extern "C" fn in_child() {
    lock::after_fork_in_child();
    stack::forget_other_threads();
    checks::forget_parent();
    report::forget_parent();
}

extern "C" fn exiting(status: c_int, _: *mut c_void) {
    report::flush();
    let fails = status as u8 == 0 && OPTIONS.exit_code != 0 && report::has_failed();
    // Until MPI has ended here, other ranks may depend on this one, and only the launcher can end them.
    if fails && (!checks::mpi::has_ended() || report::wait_for_other_ranks()) {
        // SAFETY: glibc lets a handler call `exit`: it runs the remaining ones and takes the new status.
        unsafe { libc::exit(OPTIONS.exit_code.into()) };
    }
}

typeart_layout::load_time_entry_points!(export);

unsafe fn register_unit(header: usize) {
    let _errno = KeepErrno::new();
    start();
    interpose::notice_libraries();
    checks::mpi::notice_library();
    // SAFETY: here and below, only a unit's constructor and destructor make these calls.
    unsafe { unit::register(&*(header as *const _)) }
}

unsafe fn unregister_unit(header: usize) {
    // SAFETY: as above.
    unsafe { unit::unregister(&*(header as *const _)) }
}

/// A static C++ library or a version script can hide such an allocator from the search at start-up.
fn own_allocator() {
    heap::expect_spacing(false);
}

fn uses_delete(single: usize, array: usize) {
    let _errno = KeepErrno::new();
    start();
    [single, array].into_iter().for_each(interpose::own_delete::judge);
}

unsafe fn left_out(file: usize) {
    let _errno = KeepErrno::new();
    start();
    // SAFETY: the header passes a string literal.
    report::left_out::note(&unsafe { CStr::from_ptr(file as *const _) }.to_string_lossy());
}

unsafe fn gpu_register(record: usize, handles: usize, count: usize) {
    let _errno = KeepErrno::new();
    start();
    // SAFETY: as above.
    unsafe { gpu::register(record, std::slice::from_raw_parts(handles as *const usize, count)) }
}

unsafe fn gpu_unregister(record: usize, handles: usize, count: usize) {
    // SAFETY: as above.
    gpu::unregister(record, unsafe { std::slice::from_raw_parts(handles as *const usize, count) })
}
