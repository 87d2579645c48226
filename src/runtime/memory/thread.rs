//! The runtime's state for one thread.
//!
//! One initial-exec variable makes all of a library's thread-locals static, and a library that is opened with `dlopen`
//! gets those from a small reserve which it shares with all others. So only a few words are thread-locals. The rest is
//! in [`Notes`], which lie in the mapping of the thread's shadow stack.

use super::heap::{Frees, Precedents};
use super::lent::Lent;
use super::stack::{DETACHED, Stack};
use crate::model::SiteId;
use crate::sys::arch::initial_exec_thread_local;
use std::cell::Cell;

pub const RECENT_BLOCKS: usize = 16;
/// How deeply launches may nest in the arguments of others and keep their lines.
const LAUNCH_NESTING: usize = 8;
/// How many of a launch's pointers can be known as starts.
const KNOWN_STARTS: usize = 16;

/// Instrumented code reads the first two words.
#[repr(C)]
pub struct Thread {
    pub stack: Cell<*const Stack>,
    /// How many heap blocks this thread has recorded.
    pub clock: Cell<usize>,
    /// The block that this thread is freeing, and has already forgotten.
    pub releasing: Cell<usize>,
    /// See `heap::tail`.
    pub tail_call: Cell<usize>,
}

/// They start as zeros.
#[repr(align(16))]
pub struct Notes {
    /// The start of the block recorded at time `t` is at `t % RECENT_BLOCKS`.
    pub recent: [Cell<usize>; RECENT_BLOCKS],
    pub lent: Lent,
    pub launch: Launch,
    pub announced: Announced,
    pub frees: Frees,
    pub precedents: Precedents,
}

/// The checked call that the thread is about to make, until it arrives in its library.
pub struct Announced {
    /// In how many calls the thread is that run the program's callbacks for attributes.
    pub deleting: Cell<u32>,
    /// In how many it is that only tell afterwards what they have completed.
    pub polling: Cell<u32>,
    pub site: Cell<Option<SiteId>>,
    /// Its function and the low half of its first argument, which tell it from the calls that a tool in between may make.
    pub key: Cell<(usize, u32)>,
    /// That of its buffer, if the check has had it.
    pub record: Cell<Option<crate::index::Entry>>,
    /// A binding will convert its arguments.
    pub is_converted: Cell<bool>,
    /// They could not be read before that, so the call is still to be checked.
    pub is_deferred: Cell<bool>,
    /// It must arrive, and no call has done so since.
    pub is_awaited: Cell<bool>,
    /// The frame of the innermost call that has arrived and not yet returned, or 0.
    pub inside: Cell<usize>,
}

/// What is known about the kernel launches that the thread is preparing.
#[derive(Default)]
pub struct Launch {
    /// The sites of their `<<<>>>`, innermost first.
    pub configured: Cell<[Option<SiteId>; LAUNCH_NESTING]>,
    /// The site of the next launch.
    pub announced: Cell<Option<SiteId>>,
    /// Those of its pointers that come straight from an allocator.
    pub starts: Cell<[usize; KNOWN_STARTS]>,
}

const _: () = assert!(std::mem::offset_of!(Thread, clock) as u64 == typeart_layout::abi::CLOCK_OFFSET);

initial_exec_thread_local! {
    /// The calling thread's state. `Thread` is not `Sync`, so the reference cannot outlive its thread.
    thread: Thread = "__typeart_thread", DETACHED
}
