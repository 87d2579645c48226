//! The checks around MPI calls. `typeart_layout::mpi` describes the frames and lists the functions.
//!
//! The runtime calls only `PMPI_` functions, so tools see nothing of it, and only with handles that the
//! program is about to use. It holds no lock while it does.

mod argument;
mod buffer;
mod communicator;
mod constructor;
mod datatype;
mod library;
mod predefined;
mod request;
mod window;

use crate::process::{self, OPTIONS};
use crate::site::{Origin, Site, SiteId};
use crate::table::Table;
use crate::types::Type;
use crate::{matcher, report};
use communicator::Communicator;
use library::{Handle, Library, SESSIONS, integer_at};
use std::ffi::c_int;
use std::ops::Range;
use std::sync::MutexGuard;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr};
use typeart_layout::Purpose;
use typeart_layout::mpi::{Action, Argument, Function, Outcome, Request, Symbol, frame};

pub type Locks = (MutexGuard<'static, datatype::Derived>, MutexGuard<'static, request::Requests>);

pub fn lock_all() -> Locks {
    (datatype::lock(), request::lock())
}

pub use request::forget_all as forget_requests;

/// What a site's name says.
struct Callee {
    function: Function,
    origin: &'static Origin,
    /// The site of the blocks that the call allocates.
    allocation: SiteId,
}

static CALLEES: Table<AtomicPtr<Callee>> = Table::new();

impl Callee {
    #[inline]
    fn at(site: SiteId) -> Option<&'static Self> {
        let slot = CALLEES.get_or_map(site.get() as usize)?;
        // SAFETY: the pointer is null or leaked.
        unsafe { slot.load(Acquire).as_ref() }.or_else(|| Self::resolve(site, slot))
    }

    #[cold]
    fn resolve(site: SiteId, slot: &AtomicPtr<Self>) -> Option<&'static Self> {
        let origin = site.site().origin;
        let function = Function::named(origin.name)?;
        let allocation = match function.action {
            Action::WinAllocate { .. } => {
                let on_heap = Box::leak(Box::new(Origin { purpose: Purpose::Heap, name: "", ..*origin }));
                Site::new(on_heap, Type::bytes()).add()?
            }
            _ => SiteId::UNTYPED,
        };
        let callee = Box::leak(Box::new(Self { function, origin, allocation }));
        slot.store(callee, Release);
        Some(callee)
    }
}

struct Call<'a> {
    library: Library<'a>,
    callee: &'static Callee,
    shape: u64,
    arguments: &'a [i64],
}

impl std::ops::Deref for Call<'_> {
    type Target = Callee;
    fn deref(&self) -> &Callee {
        self.callee
    }
}

type Scratch = [usize; frame::SCRATCH_WORDS];

impl<'a> Call<'a> {
    /// # Safety
    /// The frame must be one that instrumented code has filled.
    #[inline]
    unsafe fn read(words: *mut i64) -> Option<(Self, &'a mut Scratch)> {
        // SAFETY: a frame has these words, and the table starts with its length.
        unsafe {
            let table = *words.add(frame::LIBRARY) as *const usize;
            let library = Library::new(std::slice::from_raw_parts(table.add(1), *table))?;
            let (site, shape) =
                (SiteId::passed(*words.add(frame::SITE) as u32), *words.add(frame::SHAPE) as u64);
            let arguments = std::slice::from_raw_parts(words.add(frame::ARGUMENTS), shape as u8 as usize);
            let is_fortran = shape & frame::FORTRAN != 0;
            let callee = Callee::at(site).filter(|it| it.function.takes(arguments.len(), is_fortran))?;
            Some((Self { library, callee, shape, arguments }, &mut *words.add(frame::SCRATCH).cast()))
        }
    }

    /// The `int` at this index of an array that the call has filled.
    fn result(&self, array: Argument, index: usize) -> Option<i64> {
        // SAFETY: callers ask only for what the call has written.
        self.pointer(array).map(|array| unsafe { integer_at(array, index, false) })
    }

    /// The addresses of the call's requests.
    fn requests(&self) -> Range<usize> {
        let Some(index) = self.function.requests(self.arguments.len()) else { return 0..0 };
        let many = matches!(
            self.function.action,
            Action::Complete { many: true, .. } | Action::Start { many: true }
        );
        let count = if many { self.integer(0).max(0) as usize } else { 1 };
        let bytes = count.saturating_mul(self.handle_bytes());
        self.pointer(index).map_or(0..0, |first| first as usize..(first as usize).saturating_add(bytes))
    }

    fn is_private(&self) -> bool {
        self.shape & frame::PRIVATE_REQUEST != 0
    }

    fn learn_rank(&self) {
        if report::rank().is_none()
            && let Some(rank) = Communicator::world(self.library).and_then(Communicator::rank)
        {
            report::set_rank(rank as u32);
        }
    }

    #[inline]
    fn enter(&self, scratch: &mut Scratch) {
        *scratch = [0; _];
        match self.function.action {
            Action::Session { opens: false } => _ = SESSIONS.fetch_sub(1, Relaxed),
            _ if !OPTIONS.check => {}
            Action::Transfer(buffers) | Action::Collective(buffers) | Action::Neighbourhood(buffers) => {
                for (index, buffer) in buffers.iter().enumerate() {
                    let block = buffer::check(self, buffer);
                    if matches!(self.function.request, Some(Request::Active | Request::Persistent))
                        && let Some((block, word)) =
                            block.filter(|it| it.is_on_heap()).zip(scratch.get_mut(index))
                    {
                        *word = block.start;
                    }
                }
            }
            Action::Complete { .. } => {
                // SAFETY: MPI is about to read the requests.
                scratch[0] = unsafe { request::begin_completion(self.requests()) }.into()
            }
            Action::RequestFree => request::free(self.requests().start, self.is_private()),
            Action::GetAddress => matcher::expect_foreign_offsets(),
            Action::Finalize => {
                self.learn_rank();
                request::forget_all();
                report::flush();
            }
            _ => {}
        }
    }

    /// Which requests a call has completed. One that failed may have completed any.
    fn completed(&self, outcome: Outcome, succeeded: bool) -> impl Iterator<Item = usize> {
        let (requests, step) = (self.requests(), self.handle_bytes());
        let all = (requests.len() / step) as i64;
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

    fn leave(&self, scratch: &Scratch, succeeded: bool) {
        match self.function.action {
            Action::Complete { outcome, .. } if scratch[0] != 0 => {
                request::end_completion(self.completed(outcome, succeeded), self.is_private());
            }
            _ if !succeeded => {}
            Action::WinAllocate { shared } => _ = window::allocate(self, shared),
            Action::Session { opens: true } => _ = SESSIONS.fetch_add(1, Relaxed),
            _ if !OPTIONS.check => {}
            Action::Init => {
                self.learn_rank();
                warn_if_incomplete(self.library);
            }
            // SAFETY: MPI has just read the requests.
            Action::Start { .. } => unsafe { request::start(self.requests().step_by(self.handle_bytes())) },
            Action::RequestStatus if self.result(1, 0) != Some(0) => {
                request::found_complete(Handle(self.integer(0)))
            }
            _ => {
                if let Some(kind) = self.function.request
                    && let Some(variable) = self.requests().next()
                {
                    self.learn_rank();
                    // SAFETY: MPI has just written the request.
                    let handle = unsafe { integer_at(variable as i64, 0, self.handle_bytes() == 8) };
                    let request = request::Request {
                        handle: Handle(handle),
                        shared: self
                            .library
                            .is_shared_request(self.converted(handle, Symbol::PMPI_Request_f2c)),
                        wide: self.handle_bytes() == 8,
                        origin: self.origin,
                        blocks: *scratch,
                        private: self.is_private(),
                        persistent: kind == Request::Persistent,
                        active: kind == Request::Active,
                    };
                    request::create(variable, request);
                }
            }
        }
    }
}

/// A weak reference does not pull a function out of a static library.
fn warn_if_incomplete(library: Library) {
    static WARNED: AtomicBool = AtomicBool::new(false);
    if !library.has(Symbol::PMPI_Type_get_envelope) && !WARNED.swap(true, Relaxed) {
        process::warn(format_args!(
            "MPI calls are not checked: the link left out MPI's PMPI_Type_* functions"
        ));
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __typeart_mpi_enter(frame: *mut i64) {
    // SAFETY: only the pass emits calls of this function.
    if let Some((call, scratch)) = unsafe { Call::read(frame) } {
        call.enter(scratch);
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __typeart_mpi_leave(frame: *mut i64, result: c_int) {
    // SAFETY: as above.
    if let Some((call, scratch)) = unsafe { Call::read(frame) } {
        call.leave(scratch, result == 0);
    }
}
