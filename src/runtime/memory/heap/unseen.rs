//! Blocks whose release may go unseen. A record of one could give its type to whatever gets the memory next, so they
//! have none.

use super::records::{end_routine, forget_all};
use crate::sys::allocator::{Releases, hide, is_hidden};
use crate::sys::{KeepErrno, PAGE, log};
use std::sync::Once;

pub fn forget_host_blocks() {
    forget_all(|_| true);
}

/// From now on these releases may go unseen.
pub fn give_up(releases: Releases) {
    let _errno = KeepErrno::new();
    if !hide(releases) {
        return;
    }
    if releases == Releases::Unmap {
        forget_all(|entry| entry.start.is_multiple_of(PAGE));
    } else {
        end_routine();
        forget_host_blocks();
    }
    static WILL_WARN: Once = Once::new();
    if matches!(releases, Releases::Free | Releases::Delete) {
        // SAFETY: the handler stays loaded.
        WILL_WARN.call_once(|| _ = unsafe { libc::atexit(warn) });
    }
}

/// Waits for the exit, since a unit that is yet to be registered may have the instrumented definition.
extern "C" fn warn() {
    let functions = [(Releases::Free, "free"), (Releases::Delete, "operator delete")];
    if let Some((_, name)) = functions.into_iter().find(|&(releases, _)| is_hidden(releases)) {
        log::warn(format_args!(
            "heap blocks were not tracked, since the program has its own '{name}': \
             compile that with typeart, or link it as a shared library"
        ));
    }
}
