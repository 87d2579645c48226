//! Each thread counts the blocks that it records, and keeps the starts of the last few. Code that reads this clock before
//! a call can so learn afterwards which blocks the call has allocated.

use crate::memory::thread::{RECENT_BLOCKS, thread};

#[inline(always)]
pub fn clock() -> usize {
    thread().clock.get()
}

#[inline(always)]
pub fn note_recent(start: usize) {
    let (thread, time) = (thread(), clock());
    thread.recent[time % RECENT_BLOCKS].set(start);
    thread.clock.set(time + 1);
}

/// The start of the last block that this thread has recorded, if that was after its clock read `since`.
#[inline(always)]
pub fn latest_since(since: usize) -> Option<usize> {
    (clock() > since).then(|| thread().recent[(clock() - 1) % RECENT_BLOCKS].get())
}

/// Whether this thread recorded the block at `start` after its clock read `since`.
pub fn recorded_since(start: usize, since: usize) -> bool {
    (since..clock())
        .rev()
        .take(RECENT_BLOCKS)
        .any(|time| thread().recent[time % RECENT_BLOCKS].get() == start)
}
