//! The checks around MPI calls. `typeart_layout::mpi` describes the frames and lists the functions.
//!
//! A call's arguments are checked once: where it is made if that code is instrumented, and otherwise at its `relay`.
//! `lifetime` follows its buffers until MPI gives them back, and `ledger` records what other ranks must agree with.
//!
//! The runtime calls only `PMPI_` functions, so tools see nothing of it, and only with handles that the
//! program is about to use. It holds no lock while it does.

mod abi;
mod amount;
mod argument;
mod arrays;
mod buffer;
mod communicator;
mod completion;
mod constructor;
mod datatype;
mod fortran;
mod ledger;
mod library;
mod lifetime;
mod pair;
mod predefined;
mod relay;
mod sight;
mod usual;
mod window;

pub use relay::notice_library;

use super::call::{self, Checks};
use crate::matcher::{self, Rules};
use crate::model::{Origin, Site, SiteId, Type};
use crate::report;
use crate::sys::{OPTIONS, log};
use amount::Use;
use communicator::Communicator;
use completion::Handles;
use library::{Library, RUNNING, SESSIONS};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use typeart_layout::Purpose;
use typeart_layout::mpi::{Action, Buffer, Function, Symbol, frame};
use usual::Form;

/// Whether a checked call has finalised MPI or a session.
static HAS_FINALIZED: AtomicBool = AtomicBool::new(false);
static IS_FORKED: AtomicBool = AtomicBool::new(false);

pub fn start() {
    lifetime::observe_frees();
    notice_library();
}

pub fn forget_parent() {
    IS_FORKED.store(true, Relaxed);
    ledger::forget_parent();
    lifetime::forget_parent();
}

/// Whether this process is a rank that is done with MPI.
pub fn has_ended() -> bool {
    let by_checked_call =
        HAS_FINALIZED.load(Relaxed) && !RUNNING.load(Relaxed) && SESSIONS.load(Relaxed) <= 0;
    !IS_FORKED.load(Relaxed) && (by_checked_call || relay::library_says(c"PMPI_Finalized") == Some(true))
}

pub struct Mpi;

type Call<'a> = call::Call<'a, Mpi>;

pub struct Row {
    function: Function,
    /// The site of the blocks that the call allocates.
    allocation: SiteId,
    /// A hash of the name that all matching forms of the function have.
    operation: u64,
    form: Form,
}

impl Row {
    fn new(function: Function, name: &str, allocation: SiteId) -> Self {
        use typeart_layout::ledger::{hash, operation};
        Self { function, allocation, operation: hash(operation(name).as_bytes()), form: Form::of(function) }
    }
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
        let row = Row::new(function, origin.name, allocation);
        Some(Row { form: if flags & frame::FORTRAN == 0 { row.form } else { Form::Other }, ..row })
    }

    #[inline(always)]
    fn library<'a>(_: &Row, symbols: &'a [usize]) -> Option<Library<'a>> {
        Library::new(symbols)
    }

    #[inline(always)]
    fn enter(call: &Call) {
        match usual::check(call) {
            Some(record) if sight::is_whole() => sight::announce(call, true, record, false),
            _ => enter_any(call),
        }
    }

    #[inline(always)]
    fn leave(call: &Call, status: usize, _caller: usize) {
        sight::settle();
        if call.row.form == Form::Other || !sight::is_whole() {
            leave_any(call, status);
        }
    }
}

#[inline(never)]
fn enter_any(call: &Call) {
    let is_deferred = call.is_fortran() && !call.has_readable_buffers();
    if !is_deferred {
        call.check();
    } else if OPTIONS.check {
        call.check_sections();
    }
    sight::announce(call, sight::must_arrive(call), None, is_deferred);
    if call.flags & frame::PRIVATE_REQUEST != 0 {
        let is_followed = OPTIONS.check && !sight::is_whole() && !is_deferred;
        call.scratch[0].set(usize::from(is_followed && lifetime::before(call)));
    }
}

#[inline(never)]
fn leave_any(call: &Call, status: usize) {
    let succeeded = call.has_succeeded(status);
    call.conclude(succeeded);
    let is_followed = call.flags & frame::PRIVATE_REQUEST != 0 && OPTIONS.check && !sight::is_whole();
    if is_followed && (!call.is_fortran() || call.has_readable_buffers()) {
        lifetime::after(call, succeeded, call.scratch[0].get() != 0, &Handles::new());
    }
}

impl Call<'_> {
    /// The function's name, for a report. That also needs the rank, which a process that plain code has started may not
    /// know yet.
    #[cold]
    fn name(&self) -> &'static str {
        self.learn_rank();
        self.origin().name
    }

    fn learn_rank(&self) {
        if report::rank().is_none()
            && let Some(rank) = Communicator::world(self.library).and_then(Communicator::rank)
        {
            report::set_rank(rank as u32);
        }
    }

    /// Comes before MPI gets the call.
    #[inline(always)]
    fn check(&self) {
        match self.row.function.action {
            Action::Init | Action::Finalize | Action::Session { .. } => self.begin_or_end(),
            _ if !OPTIONS.check => {}
            Action::Transfer(buffers) | Action::Collective(buffers) | Action::Neighbourhood(buffers) => {
                self.check_buffers(buffers)
            }
            Action::GetAddress => matcher::expect_offsets_from(self.buffer(0) as usize),
            _ => self.check_listed_arrays(),
        }
    }

    #[inline(never)]
    fn check_listed_arrays(&self) {
        arrays::check(self);
    }

    /// For a call that a binding has handed on.
    #[inline(never)]
    fn check_arrays(&self) {
        if self.row.function.arrays.iter().any(|it| it.length.is_some()) {
            self.check_listed_arrays();
        }
        let uses = self.row.function.buffers().iter().filter_map(|buffer| Use::new(self, buffer));
        uses.for_each(|it| _ = arrays::of_buffer_fit(it, Rules::chosen()));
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
                self.learn_rank();
                RUNNING.store(false, Relaxed);
                HAS_FINALIZED.store(true, Relaxed);
                lifetime::finalize(self);
                report::flush();
            }
            _ => {}
        }
    }

    #[inline(never)]
    fn check_buffers(&self, buffers: &[Buffer]) {
        let anchors = if self.flags & frame::ANCHORED != 0 {
            self.scratch.each_ref().map(|it| it.get())
        } else {
            [0; _]
        };
        let (mut spans, mut are_sound) = ([None; 2], true);
        for (index, buffer) in buffers.iter().enumerate() {
            let Some(it) = Use::new(self, buffer) else { continue };
            // SAFETY: these are the row's buffers.
            let (witness, vector) = unsafe { (self.witness(index), self.vector(index, buffers.len())) };
            let source = buffer::Source { anchor: anchors.get(index).copied().unwrap_or(0), witness, vector };
            let span = buffer::Check { it, source, record: crate::memory::find_record(it.address()) }.run();
            are_sound &= span != buffer::Outcome::Faulty;
            if let buffer::Outcome::Touches(span) = span {
                spans[index.min(1)] = Some(span);
            }
        }
        if let ([Some(a), Some(b)], [read, written]) = (spans, buffers)
            && a.0 < b.1
            && b.0 < a.1
        {
            pair::check_apart(self, read, written);
        }
        if are_sound {
            pair::check_halves(self);
        }
        arrays::check(self);
    }

    /// Comes after MPI has had the call.
    #[inline(always)]
    fn conclude(&self, succeeded: bool) {
        match self.row.function.action {
            _ if !succeeded => {}
            Action::WinAllocate { shared } if !self.is_relayed() => _ = window::allocate(self, shared),
            Action::Session { opens: true } => _ = SESSIONS.fetch_add(1, Relaxed),
            Action::Init if OPTIONS.check => {
                RUNNING.store(self.library.has_world(), Relaxed);
                self.learn_rank();
                warn_if_incomplete(self.library);
                relay::expect_relays();
                if !sight::is_whole() {
                    ledger::open_blind(self.library);
                }
            }
            _ => {}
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

/// The layout, the extent and the name of a datatype that another library is passed. `symbols` is a unit's table.
pub fn decode(
    symbols: &[usize],
    handle: i64,
    is_fortran: bool,
) -> Option<(std::sync::Arc<crate::matcher::Layout>, i64, &'static str)> {
    let (library, convert) = (Library::new(symbols)?, typeart_layout::mpi::Symbol::PMPI_Type_f2c);
    let handle =
        if is_fortran { library.handle_from_fortran(handle, convert) } else { library::Handle(handle) };
    let datatype = datatype::of(library, handle)?;
    Some((datatype.layout.clone()?, datatype.extent, datatype.name))
}
