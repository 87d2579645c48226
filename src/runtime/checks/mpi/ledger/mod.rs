//! Writes this rank's ledger, whose format `typeart_layout::ledger` gives. It is open where report files are, and where
//! all calls are seen. A call is recorded before MPI gets it, since it may never return.

mod book;
mod collectives;
mod communicators;
mod file;
mod messages;
mod order;
mod windows;

use super::Call;
use super::completion::Handles;
use super::library::{Handle, Library, out};
use super::usual::Message;
use crate::report::{self, Trace};
use crate::sys::{KeepErrno, OPTIONS, log};
use communicators::{Group, ONLY_SESSION, SESSIONS};
use file::{File, Header};
use messages::Substitute;
use std::ffi::c_int;
use std::os::unix::ffi::OsStringExt;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use typeart_layout::ledger::{Blob, Communicator, Id, Process, header};
use typeart_layout::mpi::Symbol::*;
use typeart_layout::mpi::{Action, Function, Makers, Role};

static IS_THREADED: AtomicBool = AtomicBool::new(false);
static HAS_TRIED: AtomicBool = AtomicBool::new(false);

/// What lasts from before a call to after it.
#[derive(Default)]
pub struct Kept {
    call: Id,
    /// For a call that makes something: its communicator, and its position there.
    made_at: Option<(usize, u64)>,
    /// A communicator that is being freed, which the callbacks of its attributes may still use.
    freed: Option<(Handle, usize)>,
    messages: messages::Kept,
}

pub fn forget_parent() {
    HAS_TRIED.store(true, Relaxed);
    Header::forget();
}

pub fn note_unseen() {
    Header::get().inspect(|header| header.flag(header::UNSEEN));
}

#[inline(always)]
pub fn is_wanted(function: Function) -> bool {
    Header::get().is_some() || matches!(function.action, Action::Init | Action::Session { .. })
}

/// For a rank whose calls cannot all be seen. Its ledger says just that.
#[cold]
pub fn open_blind(library: Library) {
    let world = super::communicator::Communicator::world(library);
    open(|| Some((world?.rank()? as u32, world?.size()? as u32)));
    note_unseen();
}

/// `place` gives the rank and the size of the job.
#[cold]
fn open(place: impl FnOnce() -> Option<(u32, u32)>) -> Option<()> {
    let (_errno, stems) = (KeepErrno::new(), report::ledger_paths());
    let (rank, size) = (!stems.is_empty() && !HAS_TRIED.swap(true, Relaxed)).then(place)??;
    let [job, host, launcher] = report::job_identity();
    // The report files have warned of a folder that is missing.
    let mut stems = stems.iter().filter(|stem| stem.parent().is_some_and(|folder| folder.is_dir()));
    let stem = stems.next()?;
    let warn = |error: &std::io::Error| {
        log::warn(format_args!(
            "cannot write a ledger beside {stem:?}, so this rank is not compared: {error}"
        ))
    };
    let file = File::create(stem).inspect_err(warn).ok()?;
    stems
        .for_each(|stem| _ = file::with_free_name(stem, |link| std::os::unix::fs::symlink(&file.path, link)));
    let suppressions = OPTIONS.suppressions.as_ref().and_then(|path| std::path::absolute(path).ok());
    let suppressions = suppressions.map(|path| path.into_os_string().into_vec());
    book::open(file);
    let process = Process { job, host, launcher, rank, size, is_strict: OPTIONS.strict, suppressions };
    book::write(|book| book.blob(&Blob::Process(process))).map(drop)
}

#[cold]
fn after_start(call: &Call) {
    let (library, mut level) = (call.library, call.library.abi.thread_multiple);
    if let Action::Session { .. } = call.row.function.action {
        let is_only = SESSIONS.fetch_add(1, Relaxed) == 0;
        ONLY_SESSION.store(call.handle_behind(2).filter(|_| is_only).map_or(0, |it| it.0), Relaxed);
    } else {
        // SAFETY: the function takes the place for an `int`.
        unsafe { library.call(PMPI_Query_thread, [out::<c_int>(&mut level)]) };
    }
    open(|| {
        Group::world(library).and_then(|world| world.ask(PMPI_Group_rank).zip(world.ask(PMPI_Group_size)))
    });
    let Some(header) = Header::get() else { return };
    header.change(header::FLAGS, |flags| flags & !(header::ENDED | header::FINALIZING));
    if level == library.abi.thread_multiple {
        IS_THREADED.store(true, Relaxed);
        book::set(|book| book.is_threaded = true);
    }
    if call.row.function.action == Action::Init {
        communicators::add_predefined(library);
    }
}

#[cold]
fn after_stop(call: &Call) {
    let sessions = SESSIONS.fetch_sub(i32::from(call.row.function.action != Action::Finalize), Relaxed);
    ONLY_SESSION.store(0, Relaxed);
    if sessions <= i32::from(call.row.function.action != Action::Finalize) && !call.library.has_world() {
        Header::get().inspect(|header| header.flag(header::ENDED | header::FINALIZING));
        book::set(book::Book::forget_all);
    }
}

/// Whether a rank may stand in the call for long, or a finding may be about it.
#[inline(always)]
fn is_noted(function: Function) -> bool {
    !matches!(function.role, Role::None | Role::SetsHint | Role::Attaches)
        || matches!(function.action, Action::Finalize)
}

/// `handles` are those of a call that ends requests.
#[inline(always)]
pub fn before(call: &Call, handles: &Handles, kept: &mut Kept) -> Substitute {
    let (function, header) = (call.row.function, Header::get()?);
    if is_noted(function) {
        kept.call = book::id_of(call.trace());
        header.set(header::CALL, kept.call | header::INSIDE);
    }
    let (id, messages) = (kept.call, &mut kept.messages);
    match (function.role, function.action) {
        (Role::Messages { send, receive }, _) => {
            return messages::before_transfer(call, id, send, receive, messages);
        }
        (Role::Ends, Action::Complete { outcome, .. }) => {
            return messages::before_end(call, outcome, handles, IS_THREADED.load(Relaxed), messages);
        }
        (Role::Collective { flow, reduction }, _) => {
            messages.communicator = collectives::before(call, id, flow, reduction)
        }
        _ => return before_other(call, header, kept),
    }
    None
}

/// [`before`] for a `usual` message.
#[inline(always)]
pub fn before_message(message: &Message, trace: &Trace, library: Library, kept: &mut Kept) -> Substitute {
    kept.call = book::id_of(trace);
    Header::get()?.set(header::CALL, kept.call | header::INSIDE);
    messages::before_usual(message, kept.call, library, &mut kept.messages)
}

/// [`after`] for one that has succeeded, if that left no receive open. Otherwise it does nothing, and says so.
#[inline(always)]
pub fn after_settled(kept: &Kept) -> bool {
    Header::get()
        .filter(|_| kept.messages.is_settled())
        .map(|header| header.set(header::CALL, kept.call))
        .is_some()
}

#[inline(never)]
fn before_other(call: &Call, header: Header, kept: &mut Kept) -> Substitute {
    let (function, id) = (call.row.function, kept.call);
    let mut enter = |communicator| {
        kept.made_at = collectives::before_plain(call, id, call.handle(communicator, PMPI_Comm_f2c))
    };
    match (function.role, function.action) {
        (Role::Probe { .. }, _) => return messages::before_probe(call, &mut kept.messages),
        (Role::MatchedReceive, _) => _ = messages::before_matched_receive(call, id),
        (Role::Target(target), _) => _ = windows::before_access(call, id, target),
        (Role::MakesCommunicator(Makers::Parent | Makers::TwoParents), _) => enter(0),
        (Role::MakesWindow { communicator, .. }, _) => enter(communicator),
        (Role::FreesCommunicator, _) => {
            let known = |handle| book::amend(|book| Some((handle, *book.by_handle.get(&handle)?)));
            kept.freed = call.handle_behind(0).and_then(known);
        }
        (Role::SetsHint, _) => messages::note_hint(call),
        (_, Action::Start { .. }) => _ = messages::start(call),
        (_, Action::Cancel) => _ = messages::cancel(call),
        (_, Action::RequestFree) => _ = messages::free(call),
        (_, Action::Flush) => _ = windows::describe(call.handle(function.arguments - 1, PMPI_Win_f2c), false),
        (_, Action::WinFree) => _ = call.handle_behind(0).and_then(|it| windows::describe(it, true)),
        (_, Action::Finalize) if SESSIONS.load(Relaxed) == 0 => header.flag(header::FINALIZING),
        _ => {}
    }
    None
}

/// A message that is too long has been matched all the same. After any other failure, a call that is recorded may have done
/// nothing.
#[cold]
fn after_failure(call: &Call, error: c_int, handles: &Handles, kept: &mut Kept) {
    let mut class: c_int = 0;
    // SAFETY: the function takes a code that MPI has returned, and the place for an `int`.
    unsafe { call.library.call(PMPI_Error_class, [error.into(), out(&mut class)]) };
    match (call.row.function.role, call.row.function.action) {
        (Role::Ends, _) => messages::fail(call, handles, &mut kept.messages, Communicator::STOPPED),
        (_, Action::Start { .. }) => messages::fail(call, handles, &mut kept.messages, Communicator::VOID),
        _ if class == call.library.abi.truncation => {
            _ = messages::after_transfer(call, false, &kept.messages)
        }
        _ => {
            let communicator = kept.messages.communicator.or(kept.made_at.map(|it| it.0));
            communicator.inspect(|&it| book::set(|book| book.flag(it, Communicator::VOID)));
        }
    }
}

#[inline(always)]
pub fn after(call: &Call, result: c_int, handles: &Handles, kept: &mut Kept) {
    let (function, id) = (call.row.function, kept.call);
    match (function.role, function.action) {
        _ if result != 0 => after_failure(call, result, handles, kept),
        (Role::Messages { .. }, _) => _ = messages::after_transfer(call, true, &kept.messages),
        (Role::Ends, Action::Complete { outcome, .. }) => {
            messages::after_end(call, outcome, handles, IS_THREADED.load(Relaxed), &mut kept.messages);
        }
        (Role::Probe { flag }, _) => _ = messages::after_probe(call, id, flag),
        (Role::FreesCommunicator, _) => _ = kept.freed.inspect(|&it| book::set(|book| book.forget(it))),
        (Role::MakesCommunicator(makers), _) => {
            _ = communicators::after_making(call, id, makers, kept.made_at)
        }
        (Role::MakesWindow { size, .. }, _) => _ = windows::after_making(call, id, size, kept.made_at),
        (_, Action::Init | Action::Session { opens: true }) => after_start(call),
        (_, Action::Finalize | Action::Session { opens: false }) => after_stop(call),
        _ => {}
    }
    if let Some(header) = Header::get().filter(|_| id != 0) {
        header.set(header::CALL, id);
    }
}
