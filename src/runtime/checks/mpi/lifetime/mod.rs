//! Finds the buffers that die, change or are used twice while MPI has them.
//!
//! A free is noticed when it happens. A local that has ended and a change of contents are noticed when the buffer is given
//! back. All this needs to see every completion. So it runs at the relays while `sight` is whole, and otherwise at
//! instrumented calls whose requests stay in a private local.

mod explain;
mod home;
mod index;
mod loans;

use super::Call;
use super::amount::{self, Use, run_of};
use super::completion::Handles;
use super::library::Handle;
use super::usual::Message;
use crate::index::Entry;
use crate::memory::{self, Block, heap};
use crate::model::SiteId;
use crate::report::Trace;
use home::Home;
use loans::{FLUSHES, Key, Loan, Loans, Problem, Term};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use typeart_layout::mpi::Symbol::{PMPI_Request_f2c, PMPI_Win_f2c};
use typeart_layout::mpi::{Access, Action, Amount, Flow, Function, Outcome, Request, Role};

pub use explain::problems as report;

static HAS_ATTACHED: AtomicBool = AtomicBool::new(false);

pub fn observe_frees() {
    static OBSERVER: heap::Observer = heap::Observer::new(freeing);
    OBSERVER.register();
}

fn freeing(block: &Block, freed_at: Option<SiteId>) {
    let (start, mut pending) = (block.allocation_start(), Vec::new());
    if loans::any_in_block(start) {
        loans::update(|all| pending = all.free(start));
    }
    pending.into_iter().for_each(|(trace, term)| explain::free(trace, term, block, freed_at));
}

/// MPI touches no buffer in the child of a `fork`.
pub fn forget_parent() {
    loans::update(|all| all.end_each(|_| Some(false)));
}

/// Nor any once it is finalised. A window that is never freed does no harm by itself.
pub fn finalize(call: &Call) {
    update(call, |all| all.end_each(|key| Some(!matches!(key, Key::Window(..)))));
}

#[inline(always)]
fn update(call: &Call, change: impl FnOnce(&mut Loans)) {
    if let Some(problems) = loans::update(change) {
        explain::problems(call, problems);
    }
}

/// For a call with requests. `index` counts its variables.
#[inline(always)]
fn key_at(call: &Call, start: i64, index: usize) -> Key {
    match call.is_relayed() {
        // SAFETY: MPI is about to read the variable, or has just written it.
        true => Key::Request(unsafe { call.library.handle_at(start, index) }),
        false => Key::Private(start as usize + index * call.handle_bytes()),
    }
}

#[inline(always)]
fn each_key(call: &Call, mut change: impl FnMut(&mut Loans, Key)) {
    if let Some(variables) = call.variables() {
        update(call, |all| {
            (0..variables.count).for_each(|index| change(all, key_at(call, variables.start, index)))
        });
    }
}

/// A broadcast's root only reads.
#[inline(always)]
fn is_written(it: Use) -> bool {
    match (it.buffer.access, it.call.row.function.role) {
        (Access::Use, Role::Collective { flow: Flow::FromRoot(root), .. }) => it
            .communicator()
            .and_then(|communicator| communicator.peers_of_root(it.call.integer(root)))
            .is_none(),
        (access, _) => access != Access::Read,
    }
}

/// Whether MPI may touch all of the buffer at any time until the call is complete. In place, it leaves a rank's own slot alone.
#[inline(always)]
fn is_exclusive(it: Use) -> bool {
    let (call, has_slots) = (it.call, !matches!(it.buffer.amount, Amount::Count(_)));
    match call.row.function.role {
        Role::Messages { .. } | Role::MatchedReceive => true,
        Role::Collective { .. } => {
            !has_slots
                || call
                    .row
                    .function
                    .buffers()
                    .iter()
                    .all(|it| call.buffer(it.address) != call.library.abi.in_place)
        }
        _ => false,
    }
}

/// Whether a function only has buffers to hold against [`any_exclusive`] loans, and gives them back when it returns.
pub fn leaves_no_loan(function: Function) -> bool {
    function.request.is_none() && matches!(function.role, Role::Messages { .. } | Role::Collective { .. })
}

#[inline(always)]
pub fn any_exclusive() -> bool {
    loans::any_against(true)
}

/// This and the next two are [`before`] and [`after`] for the `usual` calls.
#[inline(always)]
pub fn end_request(request: Handle) -> Option<Vec<Problem>> {
    loans::any_known().then(|| loans::update(|all| all.end(Key::Request(request), false, true)))?
}

#[inline(always)]
pub fn check_message(message: &Message, trace: impl FnOnce() -> &'static Trace) -> Option<Vec<Problem>> {
    let data = message.data().filter(|_| loans::any_against(!message.is_send))?;
    let (trace, span) = (trace(), message.span(&data.item));
    loans::update(|all| all.check_apart(|| trace, run_of(&data), span, !message.is_send))
}

#[inline(always)]
pub fn lend_message(
    message: &Message,
    record: Option<Entry>,
    request: Handle,
    trace: &'static Trace,
) -> Option<()> {
    let data = message.data()?;
    let (span, is_written) = (message.span(&data.item), !message.is_send);
    let (home, is_readable) = Home::of(span, record.or_else(|| memory::find_record(message.address)));
    let (term, is_sampled) = (Term::Request, is_readable && !is_written);
    let loan =
        Loan { trace, term, data, span, home, is_written, is_exclusive: true, is_sampled, is_private: false };
    loans::update(|all| all.add(Key::Request(request), loan)).map(drop)
}

/// Says whether the call polls, which [`after`] must then be told.
#[inline(always)]
pub fn before(call: &Call) -> bool {
    let function = call.row.function;
    if !loans::any_known() {
        return false;
    }
    let window = |index| call.handle(index, PMPI_Win_f2c);
    match function.action {
        Action::Complete { outcome: Outcome::All, .. } => {
            each_key(call, |all, key| all.end(key, false, true))
        }
        Action::Cancel => each_key(call, Loans::cancel),
        Action::Complete { .. } => {
            loans::count_polling(1);
            return true;
        }
        Action::RequestFree => each_key(call, |all, key| all.end(key, true, true)),
        Action::Start { .. } => each_key(call, Loans::start),
        Action::Flush => {
            FLUSHES.fetch_add(1, Relaxed);
            let window = window(function.arguments - 1);
            update(call, |all| {
                all.check_window(window);
                all.end(Key::Epoch(window), true, true);
            });
        }
        Action::WinDetach => {
            update(call, |all| all.end(Key::Window(window(0), call.argument(1)), true, true))
        }
        Action::WinFree => _ = free_window(call),
        _ if function.request != Some(Request::Persistent) => check_apart(call),
        _ => {}
    }
    false
}

#[inline(always)]
fn check_apart(call: &Call) {
    for buffer in
        call.row.function.buffers().iter().filter(|it| loans::any_against(it.access != Access::Read))
    {
        let Some(it) = Use::new(call, buffer).filter(|&it| is_exclusive(it)) else { continue };
        if let Some((data, is_written)) = it.placed().map(|data| (data, is_written(it))) {
            let trace = call.trace();
            update(call, |all| all.check_apart(|| trace, run_of(&data), run_of(&data).span(), is_written));
        }
    }
}

#[cold]
fn free_window(call: &Call) -> Option<()> {
    let window = call.handle_behind(0)?;
    FLUSHES.fetch_add(1, Relaxed);
    update(call, |all| {
        [Key::Epoch(window), Key::Window(window, 0)].into_iter().for_each(|key| all.end(key, true, true));
        if HAS_ATTACHED.load(Relaxed) {
            all.end_each(|key| matches!(key, Key::Window(it, _) if it == window).then_some(true));
        }
    });
    Some(())
}

/// `handles` are those that a relayed call that polls had before.
#[inline(always)]
pub fn after(call: &Call, succeeded: bool, is_polling: bool, handles: &Handles) {
    match call.row.function.action {
        Action::Complete { outcome, .. } if is_polling => {
            if let Some(variables) = call.variables() {
                let key = |index| {
                    handles
                        .get(index)
                        .map_or_else(|| key_at(call, variables.start, index), |&it| Key::Request(it))
                };
                let mut keys = call
                    .completed(outcome, succeeded, variables.count)
                    .map(|(_, index)| key(index))
                    .peekable();
                if keys.peek().is_some() {
                    update(call, |all| keys.for_each(|key| all.end(key, false, true)));
                }
            }
            loans::count_polling(-1);
        }
        // It fails with the error of a request that is complete.
        Action::RequestStatus if succeeded && call.result(1, 0) == Some(0) => {}
        Action::RequestStatus | Action::RequestQuery if loans::any_known() => {
            update(call, |all| all.end(Key::Request(call.handle(0, PMPI_Request_f2c)), false, true));
        }
        Action::Transfer(_) | Action::Collective(_) | Action::Neighbourhood(_) if succeeded => _ = lend(call),
        _ => {}
    }
}

#[inline(always)]
fn lend(call: &Call) -> Option<()> {
    let (function, is_private) = (call.row.function, !call.is_relayed());
    let request = || Some(key_at(call, call.variables()?.start, 0));
    let (key, term) = match (function.request, function.role) {
        (Some(Request::Active), _) => (request()?, Term::Request),
        (Some(Request::Persistent), _) => (request()?, Term::Persistent),
        // A flush needs no handle, so even a private variable does not keep plain code from it.
        (Some(Request::OneSided), _) => (request()?, Term::RequestOrFlush(FLUSHES.load(Relaxed))),
        (None, Role::Target(_)) => {
            (Key::Epoch(call.handle(function.arguments - 1, PMPI_Win_f2c)), Term::Epoch)
        }
        (None, Role::MakesWindow { .. }) => {
            (Key::Window(call.handle_behind(function.arguments - 1)?, 0), Term::Window)
        }
        (None, Role::Attaches) => {
            HAS_ATTACHED.store(true, Relaxed);
            (Key::Window(call.handle(0, PMPI_Win_f2c), call.argument(1)), Term::Window)
        }
        (None, _) => return None,
    };
    // The new request takes the place of the old one in its variable.
    if is_private && loans::any_known() {
        update(call, |all| all.end(key, true, false));
    }
    for it in function.buffers().iter().filter_map(|buffer| Use::new(call, buffer)) {
        if term == Term::Request && matches!(it.buffer.amount, Amount::Varying(_) | Amount::Typed(_)) {
            lend_arrays(it, key, is_private);
        }
        let Some(data) = it.placed() else { continue };
        let (span, is_written, is_exclusive) = (run_of(&data).span(), is_written(it), is_exclusive(it));
        let (home, is_readable) = Home::of(span, memory::find_record(span.0 as usize));
        // The partitions of a send are filled after its start.
        let is_sampled = is_readable
            && !is_written
            && (is_exclusive || !matches!(function.role, Role::Collective { .. }))
            && !matches!(it.buffer.amount, Amount::Partitions { .. });
        let is_private = is_private && function.request != Some(Request::OneSided);
        if is_exclusive || !matches!(home, Home::Unknown) {
            let loan = Loan {
                trace: call.trace(),
                term,
                data,
                span,
                home,
                is_written,
                is_exclusive,
                is_sampled,
                is_private,
            };
            update(call, |all| all.add(key, loan));
        }
    }
    Some(())
}

/// The counts and the displacements of a non-blocking collective must last as long as its buffers.
#[inline(never)]
fn lend_arrays(it: Use, key: Key, is_private: bool) -> Option<()> {
    let (Amount::Varying(counts) | Amount::Typed(counts)) = it.buffer.amount else { return None };
    it.peers().filter(|peers| peers.slots != 0)?;
    for start in [counts, counts + 1].into_iter().filter_map(|array| it.call.pointer(array)) {
        let (span, data) = ((start, start + 1), amount::bytes_at(start, 1)?);
        let (home, _) = Home::of(span, memory::find_record(start as usize));
        let (trace, term) = (it.call.trace(), Term::Request);
        let loan = Loan {
            trace,
            term,
            data,
            span,
            home,
            is_written: false,
            is_exclusive: false,
            is_sampled: false,
            is_private,
        };
        update(it.call, |all| all.add(key, loan));
    }
    Some(())
}
