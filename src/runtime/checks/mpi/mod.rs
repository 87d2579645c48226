//! The checks around MPI calls. `typeart_layout::mpi` describes the frames and lists the functions.
//!
//! The runtime calls only `PMPI_` functions, so tools see nothing of it, and only with handles that the
//! program is about to use. It holds no lock while it does.

mod abi;
mod argument;
mod buffer;
mod communicator;
mod completion;
mod constructor;
mod datatype;
mod library;
mod predefined;
mod request;
mod request_calls;
mod window;

use super::call::{self, Checks};
use crate::model::{Origin, Site, SiteId, Type};
use crate::sys::{OPTIONS, log};
use crate::{matcher, report};
use communicator::Communicator;
use library::{Library, RUNNING, SESSIONS};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use typeart_layout::Purpose;
use typeart_layout::mpi::{Action, Buffer, Function, Symbol, frame};

/// Whether a checked call has finalised MPI or a session.
static HAS_FINALIZED: AtomicBool = AtomicBool::new(false);
static IS_FORKED: AtomicBool = AtomicBool::new(false);

pub fn start() {
    request::observe_frees();
    if OPTIONS.check {
        completion::watch();
    }
}

pub fn forget_parent() {
    IS_FORKED.store(true, Relaxed);
    request::forget_all();
}

/// Whether this process is a rank that is done with MPI.
pub fn has_ended() -> bool {
    let by_checked_call =
        HAS_FINALIZED.load(Relaxed) && !RUNNING.load(Relaxed) && SESSIONS.load(Relaxed) <= 0;
    !IS_FORKED.load(Relaxed) && (by_checked_call || completion::library_says(c"PMPI_Finalized") == Some(true))
}

pub struct Mpi;

type Call<'a> = call::Call<'a, Mpi>;

pub struct Row {
    function: Function,
    /// The site of the blocks that the call allocates.
    allocation: SiteId,
}

impl Checks for Mpi {
    type Row = Row;
    type Library<'a> = Library<'a>;

    fn row(origin: &'static Origin, arguments: usize, flags: u64) -> Option<Row> {
        let function =
            Function::named(origin.name).filter(|it| it.takes(arguments, flags & frame::FORTRAN != 0))?;
        let allocation = match function.action {
            Action::WinAllocate { .. } => {
                let on_heap = Box::leak(Box::new(Origin { purpose: Purpose::Heap, name: "", ..*origin }));
                // Another process's segment may follow at once, and `MPI_Win_shared_query` leads there.
                Site { is_abutted: true, ..Site::new(on_heap, Type::bytes()) }.add()?
            }
            _ => SiteId::UNTYPED,
        };
        Some(Row { function, allocation })
    }

    #[inline(always)]
    fn library<'a>(_: &Row, symbols: &'a [usize]) -> Option<Library<'a>> {
        Library::new(symbols)
    }

    #[inline(always)]
    fn enter(call: &Call) {
        call.enter();
    }

    #[inline(always)]
    fn leave(call: &Call, status: usize, _caller: usize) {
        call.leave(status as i32 == 0);
    }
}

impl Call<'_> {
    #[inline(always)]
    fn learn_rank(&self) {
        #[cold]
        fn ask(library: Library) {
            if let Some(rank) = Communicator::world(library).and_then(Communicator::rank) {
                report::set_rank(rank as u32);
            }
        }
        if report::rank().is_none() {
            ask(self.library);
        }
    }

    #[inline(always)]
    fn enter(&self) {
        match self.row.function.action {
            Action::Init | Action::Finalize | Action::Session { .. } => self.begin_or_end(),
            _ if !OPTIONS.check => {}
            Action::Transfer(buffers) | Action::Collective(buffers) | Action::Neighbourhood(buffers) => {
                self.check_buffers(buffers)
            }
            Action::Complete { outcome, .. } => self.begin_completion(outcome),
            Action::RequestStatus if !self.is_fortran() => completion::expect(),
            Action::Flush => {
                completion::expect();
                request::flush();
            }
            Action::RequestFree => self.frees_request(),
            Action::GetAddress => matcher::expect_offsets_from(self.buffer(0) as usize),
            _ => {}
        }
    }

    /// After such a call, MPI may give out the handles of datatypes and keyvals that were never freed.
    #[cold]
    fn begin_or_end(&self) {
        datatype::forget_all();
        window::forget_keyval();
        match self.row.function.action {
            Action::Session { opens: false } => {
                SESSIONS.fetch_sub(1, Relaxed);
                HAS_FINALIZED.store(true, Relaxed);
            }
            Action::Finalize if OPTIONS.check => {
                RUNNING.store(false, Relaxed);
                HAS_FINALIZED.store(true, Relaxed);
                self.learn_rank();
                request::forget_all();
                report::flush();
            }
            _ => {}
        }
    }

    /// Leaves the heap block of each buffer in `scratch`.
    #[inline(never)]
    fn check_buffers(&self, buffers: &[Buffer]) {
        let passed = self.scratch.each_ref().map(|word| word.take());
        let anchors = if self.flags & frame::ANCHORED != 0 { passed } else { [0; _] };
        for (index, buffer) in buffers.iter().enumerate() {
            let anchor = anchors.get(index).copied().unwrap_or(0);
            // SAFETY: these are the row's buffers.
            let block = buffer::check(self, buffer, anchor, unsafe { self.witness(index) });
            if let Some(word) = self.scratch.get(index) {
                word.set(block.map_or(0, usize::from));
            }
        }
    }

    #[inline(always)]
    fn leave(&self, succeeded: bool) {
        completion::settle();
        match self.row.function.action {
            Action::Complete { outcome, .. } if OPTIONS.check => self.end_completion(outcome, succeeded),
            Action::RequestStatus => self.status_asked(succeeded),
            _ if !succeeded => {}
            Action::WinAllocate { shared } => _ = window::allocate(self, shared),
            Action::Session { opens: true } => _ = SESSIONS.fetch_add(1, Relaxed),
            _ if !OPTIONS.check => {}
            Action::Init => {
                RUNNING.store(self.library.has_world(), Relaxed);
                self.learn_rank();
                warn_if_incomplete(self.library);
            }
            Action::Start { .. } => self.started(),
            _ => {
                if let Some(kind) = self.row.function.request {
                    self.learn_rank();
                    self.created(kind);
                }
            }
        }
    }
}

/// A weak reference does not pull a function out of a static library.
fn warn_if_incomplete(library: Library) {
    static WARNED: AtomicBool = AtomicBool::new(false);
    if !library.has(Symbol::PMPI_Type_get_envelope) && !WARNED.swap(true, Relaxed) {
        log::warn(format_args!("MPI calls are not checked: the link left out MPI's PMPI_Type_* functions"));
    }
}
