//! The stacks of calls that a later finding may be about, as when a send's buffer has changed by the time of its wait.
//!
//! Each such call needs its stack, so that must cost a few nanoseconds. A stack is walked once, and kept with the places of
//! its return addresses. A later call with the same stack pointer has that stack if those places still hold the same.

use super::{describe, raw, walk};
use crate::model::Origin;
use crate::report::location;
use crate::report::memo::{Memo, mix};
use crate::sys::KeepErrno;
use crate::sys::arch::Registers;
use std::ptr::from_ref;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering::Relaxed};
use typeart_layout::finding::{Note, RawCall};
use typeart_stacks::Callers;

/// Further calls are known by their sites alone.
const MAX_TRACES: usize = 1 << 13;

pub struct Trace {
    pub site: &'static Origin,
    pub calls: Vec<RawCall<usize>>,
    /// The stack goes on beyond them.
    pub is_cut: bool,
    /// Its id in the ledger, or 0.
    pub in_ledger: AtomicU32,
    /// The place of each return address, and its value. They are in order from the innermost on.
    returns: Vec<(usize, usize)>,
    /// An earlier one with the same site and stack pointer.
    earlier: Option<&'static Trace>,
}

static TRACES: Memo<&'static Trace> = Memo::new();

impl Trace {
    /// `from` is where the call that is under way returns to.
    #[inline(always)]
    pub fn of(site: &'static Origin, from: Registers) -> &'static Self {
        let key = mix(from_ref(site).addr() as u64 ^ (from.code as u64).rotate_left(32), from.stack as u64);
        // SAFETY: the stack pointer is the same. So each place is in this stack if the frames before it are the same.
        let holds =
            |&(place, value): &(usize, usize)| unsafe { (place as *const usize).read_volatile() } == value;
        let latest = TRACES.get(key);
        let mut traces = std::iter::successors(latest, |trace| trace.earlier);
        traces
            .find(|trace| trace.returns.iter().all(holds))
            .unwrap_or_else(|| Self::take(site, from, key, latest))
    }

    #[cold]
    fn take(
        site: &'static Origin,
        from: Registers,
        key: u64,
        earlier: Option<&'static Self>,
    ) -> &'static Self {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        if COUNT.fetch_add(1, Relaxed) >= MAX_TRACES {
            return Self::of_site(site);
        }
        let _errno = KeepErrno::new();
        let ((calls, is_cut), in_ledger) = (walk::calls(from), AtomicU32::new(0));
        let trace =
            Self { site, calls: raw(calls), is_cut, in_ledger, returns: walk::returns(from), earlier };
        let trace = Box::leak(Box::new(trace));
        TRACES.insert(key, trace);
        trace
    }

    /// One without callers.
    pub fn of_site(site: &'static Origin) -> &'static Self {
        let key = from_ref(site).addr() as u64;
        TRACES.get(key).unwrap_or_else(|| {
            let (calls, returns, in_ledger) = Default::default();
            let trace =
                Box::leak(Box::new(Self { site, calls, is_cut: false, in_ledger, returns, earlier: None }));
            TRACES.insert(key, trace);
            trace
        })
    }

    pub fn callers(&self) -> Callers {
        describe(location(self.site), true, || self.calls.clone())
    }

    /// A note at the call, and those of its callers.
    pub fn notes(&self, message: String) -> Vec<Note> {
        self.callers().notes(message)
    }
}
