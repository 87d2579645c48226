//! Notices when code that is not instrumented may have completed a request.
//!
//! At start-up, each function of MPI's library that can hand a buffer back to the program is redirected to a relay, under
//! its `MPI_` and its `PMPI_` name. A checked call says beforehand that it is coming. Any other passage starts a new
//! [`epoch`], and what was known of requests in an earlier one no longer counts.
//!
//! Threads share one announcement. If they overwrite each other's, that only starts an epoch for no reason.

use crate::sys::arch::thread_pointer;
use crate::sys::elf::{self, Object};
use std::ffi::{CStr, c_int};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

static EPOCH: AtomicUsize = AtomicUsize::new(0);
/// The thread whose checked call is on its way to a relay, or 0.
static EXPECTED: AtomicUsize = AtomicUsize::new(0);
/// Whether all calls pass the relays, as far as anyone can tell.
static SEES_ALL: AtomicBool = AtomicBool::new(false);

/// None of the functions takes more than these integers and pointers.
type Function = extern "C" fn(usize, usize, usize, usize, usize) -> c_int;

struct Relay {
    name: &'static CStr,
    function: Function,
    original: &'static AtomicUsize,
}

/// Counts a passage, and returns the function to go on to.
#[inline(always)]
fn pass(original: &AtomicUsize) -> Function {
    match EXPECTED.load(Relaxed) == thread_pointer() {
        true => EXPECTED.store(0, Relaxed),
        false => lose_track(),
    }
    // SAFETY: `watch` stores the function's address before anything leads to its relay.
    unsafe { std::mem::transmute::<usize, Function>(original.load(Relaxed)) }
}

macro_rules! relays {
    ($($name:ident)*) => { &[$(relays!("MPI", $name), relays!("PMPI", $name),)*] };
    ($prefix:literal, $name:ident) => {{
        static ORIGINAL: AtomicUsize = AtomicUsize::new(0);
        extern "C" fn function(a: usize, b: usize, c: usize, d: usize, e: usize) -> c_int {
            pass(&ORIGINAL)(a, b, c, d, e)
        }
        let name = concat!($prefix, stringify!($name), "\0").as_bytes();
        // SAFETY: an identifier has no zero byte.
        Relay { name: unsafe { CStr::from_bytes_with_nul_unchecked(name) }, function, original: &ORIGINAL }
    }};
}

static RELAYS: &[Relay] = relays! {
    _Wait _Waitall _Waitany _Waitsome _Test _Testall _Testany _Testsome _Request_free
    _Request_get_status _Request_get_status_all _Request_get_status_any _Request_get_status_some X_Request_is_complete
    _Win_flush _Win_flush_all _Win_flush_local _Win_flush_local_all _Win_unlock _Win_unlock_all _Win_fence _Win_complete
    _Finalize _Session_finalize
};

/// Asks the process's shared MPI library, if it has one. `question` is `PMPI_Initialized` or `PMPI_Finalized`.
pub fn library_says(question: &CStr) -> Option<bool> {
    // SAFETY: the address is null or that of such a function, which may be called at any time.
    let ask = unsafe {
        std::mem::transmute::<usize, Option<extern "C" fn(&mut c_int) -> c_int>>(elf::first_address(question))
    };
    let mut flag = 0;
    (ask?(&mut flag) == 0).then_some(flag != 0)
}

/// Runs in a constructor.
pub fn watch() {
    let objects = Object::all();
    let position = objects.iter().position(|object| object.definition(c"PMPI_Wait").is_some());
    // The program reaches its own copy of MPI directly. And where MPI already runs, as in an interpreter that loads the
    // runtime late, callers may have put the functions' addresses anywhere.
    let Some(mpi) = position.filter(|&it| it != 0 && library_says(c"PMPI_Initialized") == Some(false)) else {
        return;
    };
    let (mpi, mut moves, mut is_whole) = (&objects[mpi], Vec::new(), true);
    for relay in RELAYS {
        let Some(symbol) = mpi.definition(relay.name) else { continue };
        let (from, to) = (mpi.address_of(symbol), relay.function as usize);
        relay.original.store(from, Relaxed);
        is_whole &= mpi.move_symbol(symbol, to);
        moves.push((relay.name, from, to));
    }
    objects.iter().for_each(|object| is_whole &= object.rebind(&moves));
    SEES_ALL.store(is_whole, Relaxed);
}

/// Comes before a checked call of one of the functions, whose effect the caller then accounts for.
#[inline(always)]
pub fn expect() {
    EXPECTED.store(thread_pointer(), Relaxed);
}

/// Comes after a checked call. If an announced one has bypassed its relay, others may do so too.
#[inline(always)]
pub fn settle() {
    if EXPECTED.load(Relaxed) == thread_pointer() {
        SEES_ALL.store(false, Relaxed);
        EXPECTED.store(0, Relaxed);
    }
}

/// Any request may have been completed.
#[inline]
pub fn lose_track() {
    EPOCH.fetch_add(1, Relaxed);
}

#[inline(always)]
pub fn epoch() -> usize {
    EPOCH.load(Relaxed)
}

/// Whether every completion since this epoch began was that of a checked call.
pub fn has_seen_all_since(earlier: usize) -> bool {
    SEES_ALL.load(Relaxed) && EXPECTED.load(Relaxed) == 0 && epoch() == earlier
}
