//! Each thread counts the blocks that it records, and keeps the starts of the last few. Code that reads this clock before
//! a call can so learn afterwards which blocks the call has allocated.

use crate::memory::stack::{attached_notes, notes};
use crate::memory::thread::{Notes, RECENT_BLOCKS, thread};

#[inline(always)]
pub fn clock() -> usize {
    thread().clock.get()
}

#[inline(always)]
pub fn note_recent(start: usize) {
    /// Apart, so that the usual case saves no registers.
    #[cold]
    #[inline(never)]
    extern "C" fn note_first(start: usize) {
        attached_notes().inspect(|notes| note_in(notes, start));
    }
    #[inline(always)]
    fn note_in(notes: &Notes, start: usize) {
        let time = clock();
        notes.recent[time % RECENT_BLOCKS].set(start);
        thread().clock.set(time + 1);
    }
    match notes() {
        Some(notes) => note_in(notes, start),
        None => note_first(start),
    }
}

/// The start of the last block that this thread has recorded, if that was after its clock read `since`.
#[inline(always)]
pub fn latest_since(since: usize) -> Option<usize> {
    notes().filter(|_| clock() > since).map(|notes| notes.recent[(clock() - 1) % RECENT_BLOCKS].get())
}

/// The starts of the last few blocks that this thread has recorded after its clock read `since`, the latest first.
#[inline(always)]
pub fn recent_since(since: usize) -> impl Iterator<Item = usize> {
    let (times, notes) = ((since.max(clock().saturating_sub(RECENT_BLOCKS))..clock()).rev(), notes());
    times.map_while(move |time| Some(notes?.recent[time % RECENT_BLOCKS].get()))
}

/// Whether this thread recorded the block at `start` after its clock read `since`.
pub fn recorded_since(start: usize, since: usize) -> bool {
    recent_since(since).any(|recent| recent == start)
}
