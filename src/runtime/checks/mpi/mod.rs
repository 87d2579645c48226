//! The checks around MPI calls. `typeart_layout::mpi` describes the frames and lists the functions.
//!
//! The runtime calls only `PMPI_` functions, so tools see nothing of it, and only with handles that the
//! program is about to use. It holds no lock while it does.

mod abi;
mod argument;
mod buffer;
mod communicator;
mod constructor;
mod datatype;
mod library;
mod predefined;
mod request;
mod window;

use super::call::{self, Checks};
use crate::model::{Origin, Site, SiteId, Type};
use crate::sys::{OPTIONS, log};
use crate::{matcher, report};
use communicator::Communicator;
use library::{Handle, Library, RUNNING, SESSIONS, integer_at};
use std::ops::Range;
use std::sync::MutexGuard;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use typeart_layout::Purpose;
use typeart_layout::mpi::{Action, Argument, Buffer, Function, Outcome, Request, Symbol, frame};

pub type Locks = (MutexGuard<'static, datatype::Derived>, MutexGuard<'static, request::Requests>);

pub fn lock_all() -> Locks {
    (datatype::lock(), request::lock())
}

pub use request::{forget_all as forget_requests, observe_frees as start};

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
    /// The `int` at this index of an array that the call has filled.
    fn result(&self, array: Argument, index: usize) -> Option<i64> {
        // SAFETY: callers ask only for what the call has written.
        self.pointer(array).map(|array| unsafe { integer_at(array, index, false) })
    }

    /// The addresses of the call's requests.
    #[inline(always)]
    fn requests(&self) -> Range<usize> {
        let Some(index) = self.row.function.requests(self.arguments.len()) else { return 0..0 };
        let many = matches!(
            self.row.function.action,
            Action::Complete { many: true, .. } | Action::Start { many: true }
        );
        let count = if many { self.integer(0).max(0) as usize } else { 1 };
        let bytes = count.saturating_mul(self.handle_bytes());
        self.pointer(index).map_or(0..0, |first| first as usize..(first as usize).saturating_add(bytes))
    }

    /// The handles in these variables.
    ///
    /// # Safety
    /// MPI must be about to read them, or have just written them.
    #[inline(always)]
    unsafe fn handles(&self, variables: Range<usize>) -> impl Iterator<Item = Handle> + Clone {
        let step = self.handle_bytes();
        // SAFETY: the caller's promise.
        let read = move |index| Handle(unsafe { integer_at(variables.start as i64, index, step == 8) });
        (0..(variables.end - variables.start) >> step.trailing_zeros()).map(read)
    }

    #[inline(always)]
    fn is_shared(&self, request: Handle) -> Option<bool> {
        self.library.is_shared_request(self.converted(request.0, Symbol::PMPI_Request_f2c))
    }

    fn is_private(&self) -> bool {
        self.flags & frame::PRIVATE_REQUEST != 0
    }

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
            Action::Complete { outcome, .. } => {
                // SAFETY: MPI is about to read the requests.
                unsafe {
                    let handles = self.handles(self.requests());
                    let shared =
                        handles.clone().filter(|&handle| self.is_shared(handle) == Some(true)).count();
                    let began = request::begin_completion(self.requests(), handles, shared);
                    self.scratch[0].set(began.into());
                    self.scratch[1].set(shared);
                }
                if outcome == Outcome::All {
                    request::count_shared(-(self.scratch[1].get() as isize));
                }
            }
            Action::Flush => request::flush(),
            Action::RequestFree => request::free(self.requests().start, self.is_private()),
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
            Action::Session { opens: false } => _ = SESSIONS.fetch_sub(1, Relaxed),
            Action::Finalize if OPTIONS.check => {
                RUNNING.store(false, Relaxed);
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

    /// Which requests a call has completed. One that failed may have completed any.
    #[inline(always)]
    fn completed(&self, outcome: Outcome, succeeded: bool) -> impl Iterator<Item = usize> {
        let (requests, step) = (self.requests(), self.handle_bytes());
        let all = (requests.len() >> step.trailing_zeros()) as i64;
        let (count, indices) = match outcome {
            _ if !succeeded => (all, None),
            Outcome::None => (0, None),
            Outcome::All => (all, None),
            Outcome::AllIf { flag } => (if self.result(flag, 0) == Some(0) { 0 } else { all }, None),
            Outcome::One { index } => (1, Some(index)),
            Outcome::Some { count } => (self.result(count, 0).unwrap_or(0), Some(count + 1)),
        };
        // `MPI_UNDEFINED` is negative.
        let first = i64::from(self.is_fortran());
        let index =
            move |nth| indices.map_or(Some(nth), |array| Some(self.result(array, nth as usize)? - first));
        (0..count.min(all))
            .filter_map(index)
            .filter(move |index| (0..all).contains(index))
            .map(move |index| requests.start + index as usize * step)
    }

    #[inline(always)]
    fn leave(&self, succeeded: bool) {
        match self.row.function.action {
            Action::Complete { outcome, .. } if OPTIONS.check && self.scratch[0].get() != 0 => {
                request::end_completion(
                    self.completed(outcome, succeeded),
                    self.is_private(),
                    self.scratch[1].get() != 0,
                );
            }
            // It fails with the error of a request that is complete.
            Action::RequestStatus if !succeeded || self.result(1, 0) != Some(0) => {
                request::found_complete(Handle(self.integer(0)))
            }
            _ if !succeeded => {}
            Action::WinAllocate { shared } => _ = window::allocate(self, shared),
            Action::Session { opens: true } => _ = SESSIONS.fetch_add(1, Relaxed),
            _ if !OPTIONS.check => {}
            Action::Init => {
                RUNNING.store(self.library.has_world(), Relaxed);
                self.learn_rank();
                warn_if_incomplete(self.library);
            }
            // SAFETY: MPI has just read the requests.
            Action::Start { .. } => unsafe { request::start(self.requests().step_by(self.handle_bytes())) },
            _ => {
                if let Some(kind) = self.row.function.request
                    // SAFETY: MPI has just written the request.
                    && let Some(handle) = unsafe { self.handles(self.requests()) }.next()
                {
                    self.learn_rank();
                    let request = request::Request {
                        handle,
                        shared: self.is_shared(handle),
                        wide: self.handle_bytes() == 8,
                        origin: self.origin(),
                        blocks: [self.scratch[0].get(), self.scratch[1].get()],
                        private: self.is_private(),
                        kind,
                        active: kind != Request::Persistent,
                    };
                    request::create(self.requests().start, request);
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
