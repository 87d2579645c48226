//! The runtime's life in a process: start-up, the loading of units, and `fork`. This is the top layer, and the only one
//! that starts the others.

use crate::checks::{self, gpu};
use crate::entry::{export, interpose, unit};
use crate::memory::{heap, stack};
use crate::model::units;
use crate::report;
use crate::sys::{KeepErrno, OPTIONS, SignalsHeld, allocator, log};
use std::cell::RefCell;
use std::sync::MutexGuard;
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
    survive_fork();
    report::start();
}

/// Holds the runtime's locks across `fork`, so that the child finds them free.
fn survive_fork() {
    type Locks = (MutexGuard<'static, units::Units>, checks::Locks, report::Lock);
    thread_local!(static HELD: RefCell<std::mem::ManuallyDrop<Option<(Locks, SignalsHeld)>>> =
        const { RefCell::new(std::mem::ManuallyDrop::new(None)) });
    extern "C" fn before() {
        let signals = SignalsHeld::new();
        let locks = (units::lock(), checks::lock_all(), report::lock());
        HELD.with_borrow_mut(|held| **held = Some((locks, signals)));
    }
    fn unlock() -> Option<SignalsHeld> {
        HELD.with_borrow_mut(|held| held.take()).map(|(_locks, signals)| signals)
    }
    extern "C" fn after() {
        unlock();
    }
    extern "C" fn in_child() {
        let _signals = unlock();
        stack::forget_other_threads();
        checks::forget_parent();
        report::forget_parent();
    }
    // SAFETY: the handlers stay loaded. Those registered later run first, so locks are taken in the order
    // in which they nest.
    unsafe {
        dlmalloc::enable_alloc_after_fork();
        libc::pthread_atfork(Some(before), Some(after), Some(in_child));
    }
}

typeart_layout::load_time_entry_points!(export);

unsafe fn register_unit(header: usize) {
    let _errno = KeepErrno::new();
    start();
    // SAFETY: here and below, only a unit's constructor and destructor make these calls.
    unsafe { unit::register(&*(header as *const _)) }
}

unsafe fn unregister_unit(header: usize) {
    // SAFETY: as above.
    unsafe { unit::unregister(&*(header as *const _)) }
}

/// A static C++ library or a version script can hide such an allocator from the search at start-up.
fn own_allocator() {
    allocator::IS_OWN.note();
    heap::expect_spacing(false);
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
