//! Sees each call as it enters MPI's shared library, whoever has made it.
//!
//! A relay checks a call that no instrumented site has announced. It also follows every call's requests and writes the
//! ledger, since here all calls have the arguments of the C binding, and each passes once.

mod install;

pub use install::{expect_relays, library_says, notice_library};

use super::completion::Handles;
use super::library::Library;
use super::sight::{self, Arrival};
use super::usual::{Form, Message};
use super::{Call, Row, ledger, lifetime};
use crate::index::Entry;
use crate::memory::stack::{attached_notes, notes};
use crate::memory::thread::Announced;
use crate::model::{Origin, Site, SiteId, Type};
use crate::report::{Memo, Trace};
use crate::sys::KeepErrno;
use crate::sys::arch::{self, Arguments, Onward, Registers};
use crate::sys::elf::Object;
use std::cell::Cell;
use std::ffi::c_int;
use std::mem::MaybeUninit;
use std::sync::OnceLock;
use typeart_layout::Purpose;
use typeart_layout::mpi::{Action, Function, Role, frame};

struct Relay {
    /// With `MPI_`.
    name: &'static str,
    function: Function,
    /// How many the function has at most.
    arguments: usize,
    leaves_no_loan: bool,
    /// It stands for the `PMPI_` name.
    is_shifted: bool,
    original: usize,
    library: Library<'static>,
    /// With the site that stands for all its calls from plain code.
    row: OnceLock<(Row, SiteId)>,
}

static RELAYS: OnceLock<Vec<Relay>> = OnceLock::new();

/// Lies in a stub's frame.
#[repr(C)]
struct Passage {
    arguments: Arguments,
    state: MaybeUninit<State>,
}

/// What lasts from a call's arrival to its return.
struct State {
    relay: &'static Relay,
    site: SiteId,
    is_checked: bool,
    is_followed: bool,
    is_polling: bool,
    is_in_ledger: bool,
    /// A usual message, and the record of its buffer if that is known.
    message: Option<(Message, Option<Entry>)>,
    /// The frame of the call that this one is made inside, as by a callback.
    outer: usize,
    scratch: Scratch,
    handles: Handles,
    kept: ledger::Kept,
}

type Scratch = [Cell<usize>; frame::SCRATCH_WORDS];

/// The scratch words of a relayed call have its stub's frame, and its trace once that is known.
const FRAME: usize = 0;
const TRACE: usize = 1;

impl Call<'_> {
    #[inline(always)]
    pub fn is_relayed(&self) -> bool {
        self.flags & frame::RELAYED != 0
    }

    /// A call that has been deferred to its relay has a site in the source.
    pub fn is_of_plain_code(&self) -> bool {
        self.is_relayed() && self.origin().file.is_empty()
    }

    pub fn is_converted(&self) -> bool {
        self.flags & frame::CONVERTED != 0
    }

    /// The call's stack, for a finding that may come later.
    #[inline(always)]
    pub fn trace(&self) -> &'static Trace {
        if !self.is_relayed() {
            return Trace::of_site(self.origin());
        }
        trace_of(self.site, self.scratch[FRAME].get(), &self.scratch[TRACE])
    }
}

/// For the call that is in the stub with this frame. `kept` has the trace once it is known.
#[inline(always)]
fn trace_of(site: SiteId, stub_frame: usize, kept: &Cell<usize>) -> &'static Trace {
    #[inline(never)]
    fn find(site: SiteId, stub_frame: usize) -> &'static Trace {
        // SAFETY: the stub has not returned.
        Trace::of(site.site().origin, unsafe { Registers::of_caller(stub_frame) })
    }
    if kept.get() == 0 {
        kept.set(std::ptr::from_ref(find(site, stub_frame)) as usize);
    }
    // SAFETY: the word has been set, and a trace is never freed.
    unsafe { &*(kept.get() as *const Trace) }
}

impl Relay {
    #[inline(always)]
    fn row(&self) -> &(Row, SiteId) {
        self.row.get_or_init(|| {
            let origin = Box::leak(Box::new(Origin { name: self.name, ..Origin::nowhere(Purpose::Call) }));
            let site = Site::new(origin, Type::bytes()).add().unwrap_or(SiteId::UNTYPED);
            (Row::new(self.function, self.name, SiteId::UNTYPED), site)
        })
    }

    /// Whether the code at an address is MPI's own, which makes calls of its own as for parallel I/O.
    #[inline(always)]
    fn is_internal(&self, address: usize) -> bool {
        static CALLERS: Memo<bool> = Memo::new();
        CALLERS.get(address as u64).unwrap_or_else(|| {
            let _errno = KeepErrno::new();
            let is_mpis = |object: Object| {
                let file = object.path().rsplit(|&byte| byte == b'/').next().unwrap_or_default();
                object.holds(self.original) || file.starts_with(b"mca_") || file.starts_with(b"libmca_")
            };
            let is_internal = Object::holding(address).is_some_and(is_mpis);
            CALLERS.insert(address as u64, is_internal);
            is_internal
        })
    }

    /// A program's callback may end in such a call, which then seems to come from MPI.
    fn releases(&self) -> bool {
        use Action::*;
        matches!(self.function.action, Complete { .. } | RequestFree | Cancel | Flush | WinDetach | WinFree)
            || self.function.role == Role::FreesCommunicator
    }
}

/// A callback that ends in a call of MPI makes that seem to come from MPI. Inside these functions, any may be such a call.
#[inline(always)]
fn deletes_attributes(function: Function) -> bool {
    matches!(function.action, Action::Finalize) || matches!(function.role, Role::FreesCommunicator)
}

impl State {
    #[inline(always)]
    fn call<'a>(
        relay: &'static Relay,
        site: SiteId,
        flags: u64,
        arguments: &'a Arguments,
        scratch: &'a Scratch,
    ) -> Call<'a> {
        let arguments = &arguments.all[..relay.arguments];
        Call::relayed(&relay.row().0, relay.library, site, flags, arguments, scratch)
    }

    /// These two come before MPI gets the call.
    #[inline(never)]
    fn before_any(&mut self, flags: u64, arguments: &mut Arguments) {
        let call = Self::call(self.relay, self.site, flags, arguments, &self.scratch);
        if self.is_checked {
            call.check();
        } else if call.is_converted() {
            call.check_arrays();
        }
        if self.is_followed {
            self.is_polling = lifetime::before(&call);
        }
        if self.is_polling || (self.is_in_ledger && matches!(self.relay.function.role, Role::Ends)) {
            self.handles.extend(call.handles());
        }
        if self.is_in_ledger
            && let Some((argument, statuses)) = ledger::before(&call, &self.handles, &mut self.kept)
        {
            arguments.all[argument] = statuses;
        }
    }

    /// For a call that has been checked, and is followed. `None` if it is not usual after all.
    #[inline(always)]
    fn before_usual(&mut self, form: Form, record: Option<Entry>, arguments: &mut Arguments) -> Option<()> {
        let (relay, (site, frame)) = (self.relay, (self.site, self.scratch[FRAME].get()));
        let substitute = if form == Form::Wait {
            let variable = Some(arguments.all[0]).filter(|&it| it != 0)?;
            // SAFETY: MPI is about to read the variable.
            let request = unsafe { relay.library.handle_at(variable as i64, 0) };
            if let Some(it) = lifetime::end_request(request) {
                lifetime::report(&Self::call(relay, site, 0, arguments, &self.scratch), it);
            }
            self.handles.push(request);
            self.is_in_ledger.then(|| {
                ledger::before(
                    &Self::call(relay, site, 0, arguments, &self.scratch),
                    &self.handles,
                    &mut self.kept,
                )
            })
        } else {
            let message = Message::of(form, relay.library, arguments.all.first_chunk()?)?;
            self.message = Some((message, record));
            let trace = || trace_of(site, frame, &self.scratch[TRACE]);
            if let Some(it) = lifetime::check_message(&message, trace) {
                lifetime::report(&Self::call(relay, site, 0, arguments, &self.scratch), it);
            }
            self.is_in_ledger
                .then(|| ledger::before_message(&message, trace(), relay.library, &mut self.kept))
        };
        if let Some((argument, statuses)) = substitute.flatten() {
            arguments.all[argument] = statuses;
        }
        Some(())
    }

    #[inline(never)]
    fn after_any(&mut self, result: c_int, arguments: &Arguments, is_lent: bool) {
        let call = Self::call(self.relay, self.site, 0, arguments, &self.scratch);
        if self.is_checked {
            call.conclude(result == 0);
        }
        if self.is_followed && !is_lent {
            lifetime::after(&call, result == 0, self.is_polling, &self.handles);
        }
        if self.is_in_ledger {
            ledger::after(&call, result, &self.handles, &mut self.kept);
        }
    }
}

/// For a call that no site has announced: whether it is checked. `None` if it is passed on unseen.
#[inline(never)]
fn is_checked(relay: &Relay, arrival: Arrival, caller: usize, announced: &Announced) -> Option<bool> {
    match relay.is_internal(caller) && (relay.is_shifted || announced.deleting.get() == 0) {
        true => relay.releases().then_some(false),
        false => Some(matches!(arrival, Arrival::Plain)),
    }
}

/// # Safety
/// Only a stub calls this, with its number and its frame.
unsafe extern "C" fn arrive(index: usize, passage: &mut Passage, stub_frame: usize) -> Onward {
    // SAFETY: the relays are stored before anything leads to their stubs.
    let relay = unsafe { RELAYS.get().unwrap_unchecked().get_unchecked(index) };
    let (function, jump) = (relay.function, Onward { function: relay.original, returns_here: 0 });
    // SAFETY: here and below, the caller's promise.
    let caller = unsafe { Registers::of_caller(stub_frame) }.code;
    // The original `MPI_Send` may end by jumping to `PMPI_Send`.
    if arch::runtime_code().contains(&caller) {
        return jump;
    }
    let Some(announced) = attached_notes().map(|notes| &notes.announced) else {
        sight::lose();
        return jump;
    };
    // SAFETY: as above. The function has so many arguments, or one fewer.
    unsafe { passage.arguments.gather(stub_frame, relay.arguments) };
    let (row, plain_site) = relay.row();
    let (site, is_checked, is_direct, flags) =
        match sight::arrive(announced, function, passage.arguments.all[0], relay.is_shifted) {
            Arrival::Announced(site) if announced.is_converted.get() => match announced.is_deferred.get() {
                true => (site, true, false, 0),
                false => (site, false, false, frame::CONVERTED),
            },
            Arrival::Announced(site) => (site, false, true, 0),
            arrival => match is_checked(relay, arrival, caller, announced) {
                Some(is_checked) => (*plain_site, is_checked, false, 0),
                None => return jump,
            },
        };
    let outer = announced.inside.get();
    // An error handler has thrown or jumped out of an earlier call, whose outcome is unknown.
    if outer != 0 && outer <= stub_frame {
        crate::report::miss_plain_calls("an exception or a jump has left an MPI call");
        sight::lose();
    }
    let (is_followed, is_in_ledger) = (sight::is_whole(), ledger::is_wanted(function));
    if is_direct && !is_in_ledger && relay.leaves_no_loan && !lifetime::any_exclusive() {
        return jump;
    }
    announced.inside.set(stub_frame);
    let state = passage.state.write(State {
        relay,
        site,
        is_checked,
        is_followed,
        is_polling: false,
        is_in_ledger: is_followed && is_in_ledger,
        message: None,
        outer: if outer > stub_frame { outer } else { 0 },
        scratch: [Cell::new(stub_frame), Cell::new(0)],
        handles: Handles::new(),
        kept: ledger::Kept::default(),
    });
    if !(is_direct && is_followed)
        || state.before_usual(row.form, announced.record.get(), &mut passage.arguments).is_none()
    {
        announced.deleting.update(|depth| depth + u32::from(deletes_attributes(function)));
        state.before_any(flags, &mut passage.arguments);
    }
    passage.arguments.scatter(relay.arguments);
    Onward { returns_here: 1, ..jump }
}

/// # Safety
/// Only a stub calls this, after [`arrive`] has asked for it.
unsafe extern "C" fn depart(passage: &mut Passage, result: c_int) -> c_int {
    // SAFETY: `arrive` has written the state.
    let state = unsafe { passage.state.assume_init_mut() };
    let announced = notes().map(|notes| &notes.announced);
    if let (Some((message, record)), 0) = (&state.message, result) {
        if message.has_request {
            let trace = trace_of(state.site, state.scratch[FRAME].get(), &state.scratch[TRACE]);
            // SAFETY: MPI has just written the variable.
            let request = unsafe { state.relay.library.handle_at(message.result as i64, 0) };
            lifetime::lend_message(message, *record, request, trace);
        }
        if state.is_in_ledger && !ledger::after_settled(&state.kept) {
            state.after_any(result, &passage.arguments, true);
        }
    } else if state.is_in_ledger || state.relay.row().0.form != Form::Wait {
        state.after_any(result, &passage.arguments, false);
        let is_over = u32::from(deletes_attributes(state.relay.function));
        announced.inspect(|it| it.deleting.update(|depth| depth.saturating_sub(is_over)));
    }
    announced.inspect(|it| it.inside.set(state.outer));
    // SAFETY: nothing uses it again.
    unsafe { passage.state.assume_init_drop() };
    result
}
