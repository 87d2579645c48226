//! Sees each call as it enters MPI's shared library, whoever has made it.
//!
//! A relay checks a call that no instrumented site has announced. It also follows every call's requests and writes the
//! ledger, since here all calls have the arguments of the C binding, and each passes once.

mod install;

pub use install::{expect_relays, library_says, notice_library};

use super::completion::Handles;
use super::library::Library;
use super::sight::{self, Arrival};
use super::{Call, Row, ledger, lifetime};
use crate::memory::stack::{attached_notes, notes};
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
    /// The frame of the call that this one is made inside, as by a callback.
    outer: usize,
    scratch: [Cell<usize>; frame::SCRATCH_WORDS],
    handles: Handles,
    kept: ledger::Kept,
}

/// The scratch words of a relayed call have its stub's frame, and its trace once that is known.
const FRAME: usize = 0;
const TRACE: usize = 1;

impl Call<'_> {
    #[inline(always)]
    pub fn is_relayed(&self) -> bool {
        self.flags & frame::RELAYED != 0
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
        if self.scratch[TRACE].get() == 0 {
            // SAFETY: the word has the frame of the stub that this call is in.
            let from = unsafe { Registers::of_caller(self.scratch[FRAME].get()) };
            self.scratch[TRACE].set(std::ptr::from_ref(Trace::of(self.origin(), from)) as usize);
        }
        // SAFETY: the word has just been set, and a trace is never freed.
        unsafe { &*(self.scratch[TRACE].get() as *const Trace) }
    }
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
    let count = function.most_arguments();
    // SAFETY: as above. The function has so many arguments, or one fewer.
    unsafe { passage.arguments.gather(stub_frame, count) };
    let (row, plain_site) = relay.row();
    let (site, is_checked, flags) =
        match sight::arrive(announced, function, passage.arguments.all[0], relay.is_shifted) {
            Arrival::Announced(site) => {
                (site, false, if announced.is_converted.get() { frame::CONVERTED } else { 0 })
            }
            _ if relay.is_internal(caller) && !relay.releases() => return jump,
            arrival => (*plain_site, matches!(arrival, Arrival::Plain) && !relay.is_internal(caller), 0),
        };
    let outer = announced.inside.replace(stub_frame);
    // An error handler has thrown or jumped out of an earlier call, whose outcome is unknown.
    if outer != 0 && outer <= stub_frame {
        sight::lose();
    }
    let is_followed = sight::is_whole();
    let state = passage.state.write(State {
        relay,
        site,
        is_checked,
        is_followed,
        is_polling: false,
        is_in_ledger: is_followed && ledger::is_wanted(function),
        outer: if outer > stub_frame { outer } else { 0 },
        scratch: [Cell::new(stub_frame), Cell::new(0)],
        handles: Handles::new(),
        kept: ledger::Kept::default(),
    });
    let call =
        Call::relayed(row, relay.library, site, flags, &passage.arguments.all[..count], &state.scratch);
    if is_checked {
        call.check();
    } else if call.is_converted() {
        call.check_arrays();
    }
    if is_followed {
        state.is_polling = lifetime::before(&call);
    }
    if state.is_polling || (state.is_in_ledger && function.role == Role::Ends) {
        state.handles.extend(call.handles());
    }
    if state.is_in_ledger
        && let Some((argument, statuses)) = ledger::before(&call, &state.handles, &mut state.kept)
    {
        passage.arguments.all[argument] = statuses;
    }
    passage.arguments.scatter(count);
    Onward { returns_here: 1, ..jump }
}

/// # Safety
/// Only a stub calls this, after [`arrive`] has asked for it.
unsafe extern "C" fn depart(passage: &mut Passage, result: c_int) -> c_int {
    // SAFETY: `arrive` has written the state.
    let state = unsafe { passage.state.assume_init_mut() };
    let relay = state.relay;
    let arguments = &passage.arguments.all[..relay.function.most_arguments()];
    let call = Call::relayed(&relay.row().0, relay.library, state.site, 0, arguments, &state.scratch);
    if state.is_checked {
        call.conclude(result == 0);
    }
    if state.is_followed {
        lifetime::after(&call, result == 0, state.is_polling, &state.handles);
    }
    if state.is_in_ledger {
        ledger::after(&call, result, &state.handles, &mut state.kept);
    }
    notes().inspect(|notes| notes.announced.inside.set(state.outer));
    // SAFETY: nothing uses it again.
    unsafe { passage.state.assume_init_drop() };
    result
}
