//! Whether the calls of an `operator delete` that is part of the program are seen.
//!
//! They are if it is instrumented, which its unit says when it is registered. They are also if it does nothing but jump
//! to `free`, as that of a static C++ library does.

use super::allocators::DELETES;
use crate::memory::heap;
use crate::sys::allocator::{IS_SANITIZER, Releases};
use crate::sys::arch::{Destination, jumps_from};
use crate::sys::elf::Object;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// `delete` is 0 or the address of a form of `operator delete`.
pub fn judge(delete: usize) {
    // Every unit names the same two.
    static JUDGED: [AtomicUsize; 2] = [const { AtomicUsize::new(0) }; _];
    if delete == 0 || IS_SANITIZER.holds() || JUDGED.iter().any(|judged| judged.load(Relaxed) == delete) {
        return;
    }
    JUDGED[1].store(JUDGED[0].swap(delete, Relaxed), Relaxed);
    let Some(program) = Object::program().filter(|program| program.holds(delete)) else { return };
    let is_seen = |to| match to {
        // A static link wraps this reference as it does the others.
        Destination::Code(code) => code == libc::free as *const () as usize,
        Destination::Slot(slot) => program
            .import_at(slot)
            .is_some_and(|name| name == c"free" || DELETES.iter().any(|delete| delete.name == name)),
    };
    // SAFETY: this is a function of the program.
    if !unsafe { jumps_from(delete) }.any(is_seen) {
        heap::give_up(Releases::Delete);
    }
}
