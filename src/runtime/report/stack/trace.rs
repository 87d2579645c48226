//! The stacks of calls that a later finding may be about, as when a send's buffer has changed by the time of its wait.
//!
//! Each such call needs its stack, so that must cost a few nanoseconds. A stack is walked once, and kept with the places of
//! its return addresses. A later call with the same stack pointer has that stack if those places still hold the same. If one
//! does not, its value leads to the next trace to try. So the steps do not grow with the number of a wrapper's callers.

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
}

static TRACES: Memo<&'static Trace> = Memo::new();

impl Trace {
    /// `from` is where the call that is under way returns to.
    #[inline(always)]
    pub fn of(site: &'static Origin, from: Registers) -> &'static Self {
        let mut key =
            mix(from_ref(site).addr() as u64 ^ (from.code as u64).rotate_left(32), from.stack as u64);
        let other_value = |&(place, value): &(usize, usize)| {
            // SAFETY: the stack pointer is the same. So each place is in this stack if the frames before it are the same.
            Some(unsafe { (place as *const usize).read_volatile() }).filter(|&now| now != value)
        };
        while let Some(trace) = TRACES.get(key) {
            let Some(value) = trace.returns.iter().find_map(other_value) else { return trace };
            key = mix(key, value as u64);
        }
        Self::take(site, from, key)
    }

    #[cold]
    fn take(site: &'static Origin, from: Registers, key: u64) -> &'static Self {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        if COUNT.fetch_add(1, Relaxed) >= MAX_TRACES {
            return Self::of_site(site);
        }
        let _errno = KeepErrno::new();
        let ((calls, is_cut), in_ledger) = (walk::calls(from), AtomicU32::new(0));
        let trace = Self { site, calls: raw(calls), is_cut, in_ledger, returns: walk::returns(from) };
        let trace = Box::leak(Box::new(trace));
        TRACES.insert(key, trace);
        trace
    }

    /// One without callers.
    pub fn of_site(site: &'static Origin) -> &'static Self {
        let key = from_ref(site).addr() as u64;
        TRACES.get(key).unwrap_or_else(|| {
            let (calls, returns, in_ledger) = Default::default();
            let trace = Box::leak(Box::new(Self { site, calls, is_cut: false, in_ledger, returns }));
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
