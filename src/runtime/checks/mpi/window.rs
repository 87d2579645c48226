//! The memory that MPI allocates for a window. It is recorded as bytes, and then typed like the result
//! of any wrapper that writes a block's address through a parameter.

use super::Call;
use super::abi::WIN_NULL;
use super::communicator::Communicator;
use super::library::{DeletionHook, Handle, integer_at, out};
use crate::index::Entry;
use crate::memory::heap;
use std::ffi::c_int;
use typeart_layout::mpi::Symbol::*;

static ON_DELETION: DeletionHook = DeletionHook::new(PMPI_Win_create_keyval, PMPI_Win_set_attr, deleted);

extern "C" fn deleted(_: i64, _: c_int, start: i64) -> c_int {
    heap::forget(start as usize, None);
    0
}

pub fn forget_keyval() {
    ON_DELETION.forget_keyval();
}

/// This process's segment of a shared window, which may be longer than it asked for, with those that adjoin
/// it. A program may reach across them.
fn adjoining(call: &Call, window: Handle) -> Option<(i64, i64)> {
    let communicator = Communicator::new(call.library, call.handle(3, PMPI_Comm_f2c))?;
    let segment = |rank| {
        let (mut bytes, mut unit, mut base) = (0i64, 0i64, 0i64);
        let arguments = [window.0, rank, out(&mut bytes), out(&mut unit), out(&mut base)];
        // SAFETY: these are the function's arguments, and the window is a shared one.
        unsafe { call.library.call(PMPI_Win_shared_query, arguments) }.map(|()| (base, base + bytes))
    };
    let own = communicator.rank()?;
    let (mut start, mut end) = segment(own)?;
    for rank in (0..own).rev().chain(own + 1..communicator.size()?) {
        match segment(rank)? {
            (low, high) if high == start => start = low,
            (low, high) if low == end => end = high,
            _ => {}
        }
    }
    Some((start, end - start))
}

pub fn allocate(call: &Call, shared: bool) -> Option<()> {
    // SAFETY: MPI has just written the address and the window there.
    let (base, window) =
        unsafe { (integer_at(call.pointer(4)?, 0, true), call.handle_at(call.pointer(5)?, 0, PMPI_Win_f2c)) };
    let window = Some(window).filter(|&window| call.library.is_valid(window, WIN_NULL))?;
    let own = Some((base, call.size(0))).filter(|&(start, size)| start != 0 && size > 0)?;
    let (start, size) = if shared { adjoining(call, window)? } else { own };
    // MPI may be instrumented itself, or take the memory from an instrumented allocator.
    if heap::find(start as usize).is_some() {
        return None;
    }
    // SAFETY: the window is new.
    unsafe { ON_DELETION.attach(call.library, window, start) }?;
    if (start, size) == own {
        heap::record(start as usize, size as usize, call.row.allocation.get(), 0);
    } else {
        // Other processes choose the types of their segments, so this must not count as a new block.
        heap::record_unclaimed(Entry {
            start: start as usize,
            size: size as usize,
            site: call.row.allocation,
        });
    }
    Some(())
}
