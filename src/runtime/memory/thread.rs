//! The runtime's state for one thread.

use super::lent::Lent;
use super::stack::{DETACHED, Stack};
use crate::sys::arch::initial_exec_thread_local;
use std::cell::Cell;

pub const RECENT_BLOCKS: usize = 16;

/// Instrumented code reads the first two words.
#[repr(C)]
pub struct Thread {
    pub stack: Cell<*const Stack>,
    /// How many heap blocks this thread has recorded.
    pub clock: Cell<usize>,
    /// The block that this thread is freeing, and has already forgotten.
    pub releasing: Cell<usize>,
    /// The start of the block recorded at time `t` is at `t % RECENT_BLOCKS`.
    pub recent: [Cell<usize>; RECENT_BLOCKS],
    pub lent: Lent,
}

const _: () = assert!(std::mem::offset_of!(Thread, clock) as u64 == typeart_layout::abi::CLOCK_OFFSET);

initial_exec_thread_local! {
    /// The calling thread's state. `Thread` is not `Sync`, so the reference cannot outlive its thread.
    thread: Thread = "__typeart_thread", DETACHED
}
