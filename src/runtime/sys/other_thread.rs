//! Runs a step on a thread of its own, so that a library's state for the calling thread stays as it is.

use super::SignalsHeld;
use std::ffi::c_void;
use std::ptr::{null, null_mut};

/// Returns when the step has ended. `None` if no thread can be started.
///
/// # Safety
/// The step must be one that another thread may take while this one waits.
pub unsafe fn run<T>(step: impl FnOnce() -> T) -> Option<T> {
    extern "C" fn start(step: *mut c_void) -> *mut c_void {
        // SAFETY: this is `once` below, whose thread waits.
        unsafe { (*step.cast::<&mut dyn FnMut()>())() };
        null_mut()
    }
    let (mut step, mut result, mut thread) = (Some(step), None, 0);
    let mut once: &mut dyn FnMut() = &mut || result = step.take().map(|step| step());
    // The new thread inherits the mask, so none of the program's handlers runs there.
    let signals = SignalsHeld::new();
    // SAFETY: the thread is joined before `once` ends.
    unsafe {
        if libc::pthread_create(&mut thread, null(), start, (&raw mut once).cast()) == 0 {
            drop(signals);
            libc::pthread_join(thread, null_mut());
        }
    }
    result
}
