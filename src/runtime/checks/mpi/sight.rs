//! Knows whether every MPI call passes a relay, and which call at a relay has already been checked.
//!
//! An instrumented call is checked where it is made, and *announces* itself. If the next call of that function to arrive at a
//! relay has the same first argument, it is that one. If none arrives, the relays can be bypassed, and nothing that depends
//! on seeing every call may be concluded any more.

use super::{Call, ledger};
use crate::index::Entry;
use crate::memory::stack::{attached_notes, notes};
use crate::memory::thread::Announced;
use crate::model::SiteId;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use typeart_layout::mpi::{Action, Function, Role};

static HAS_RELAYS: AtomicBool = AtomicBool::new(false);
static IS_WHOLE: AtomicBool = AtomicBool::new(false);

pub fn begin(is_whole: bool) {
    IS_WHOLE.store(is_whole, Relaxed);
    HAS_RELAYS.store(true, Relaxed);
}

#[inline(always)]
pub fn is_whole() -> bool {
    IS_WHOLE.load(Relaxed)
}

#[cold]
pub fn lose() {
    IS_WHOLE.store(false, Relaxed);
    ledger::note_unseen();
}

/// Open MPI's Fortran binding answers by itself for an empty list of requests.
#[inline(always)]
pub fn must_arrive(call: &Call) -> bool {
    let function = call.row.function;
    match function.action {
        Action::Complete { many: true, .. } | Action::Start { many: true } => call.integer(0) > 0,
        _ => function.request.is_some() || !matches!(function.role, Role::None),
    }
}

/// `record` is that of a usual call's buffer. A call that `is_deferred` is checked at its relay.
#[inline(always)]
pub fn announce(call: &Call, must_arrive: bool, record: Option<Entry>, is_deferred: bool) {
    let Some(it) = HAS_RELAYS.load(Relaxed).then(attached_notes).flatten().map(|notes| &notes.announced)
    else {
        return;
    };
    let function = call.row.function;
    it.record.set(record);
    if it.is_awaited.replace(must_arrive) {
        miss();
    }
    it.site.set(Some(call.site));
    it.key.set((function.key(), call.argument(0) as u32));
    it.is_converted.set(call.is_fortran());
    it.is_deferred.set(is_deferred);
}

#[cold]
fn miss() {
    crate::report::miss_plain_calls("some calls reach MPI's library by a way of their own");
    lose();
}

/// Comes after an announced call.
#[inline(always)]
pub fn settle() {
    if let Some(it) = notes().map(|notes| &notes.announced) {
        it.site.set(None);
        if it.is_awaited.take() {
            miss();
        }
    }
}

pub enum Arrival {
    Announced(SiteId),
    /// A profiling tool's own call, on the way of an announced one.
    OfTool,
    Plain,
}

/// `is_shifted` says that the function was called by its `PMPI_` name.
#[inline(always)]
pub fn arrive(it: &Announced, function: Function, first: usize, is_shifted: bool) -> Arrival {
    it.is_awaited.set(false);
    let (key, argument) = it.key.get();
    let is_it = key == function.key()
        && (argument == first as u32 || it.is_converted.get() || function.arguments == 0);
    match it.site.get() {
        Some(site) if is_it => {
            it.site.set(None);
            Arrival::Announced(site)
        }
        Some(_) if is_shifted => Arrival::OfTool,
        _ => Arrival::Plain,
    }
}
