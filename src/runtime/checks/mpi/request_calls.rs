//! Reads the calls that make, start and complete requests, and tells `request` of them.

use super::library::{Handle, integer_at};
use super::request::{self, Key};
use super::{Call, completion};
use crate::memory::Block;
use typeart_layout::mpi::{Action, Argument, Outcome, Request, Symbol, frame};

/// What the first scratch word says of a call that polls. The second has the one handle, or a boxed list of them.
const NOT_POLLING: usize = 0;
const KEEPS_ONE: usize = 1;
const KEEPS_LIST: usize = 2;

/// A call's requests.
#[derive(Clone, Copy)]
struct Variables {
    start: i64,
    count: usize,
}

impl Call<'_> {
    /// The `int` at this index of an array that the call has filled.
    fn result(&self, array: Argument, index: usize) -> Option<i64> {
        // SAFETY: callers ask only for what the call has written.
        self.pointer(array).map(|array| unsafe { integer_at(array, index, false) })
    }

    #[inline(always)]
    fn variables(&self) -> Option<Variables> {
        let start = self.pointer(self.row.function.requests(self.arguments.len())?)?;
        let count = match self.row.function.action {
            Action::Complete { many: true, .. } | Action::Start { many: true } => self.integer(0),
            _ => 1,
        };
        (count > 0).then_some(Variables { start, count: count as usize })
    }

    fn is_private(&self) -> bool {
        self.flags & frame::PRIVATE_REQUEST != 0
    }

    /// MPI must be about to read the variable, or have just written it.
    #[inline(always)]
    fn key(&self, variables: Variables, index: usize) -> Key {
        match self.is_private() {
            true => Key::Private(variables.start as usize + index * self.handle_bytes()),
            // SAFETY: the index is one of the call's.
            false => Key::Handle(unsafe { self.handle_at(variables.start, index, Symbol::PMPI_Request_f2c) }),
        }
    }

    /// Hands `work` the keys. Fortran's take a call of MPI each, which must not be made under a lock.
    #[inline(always)]
    fn with_keys(&self, variables: Variables, work: impl FnOnce(&mut dyn Iterator<Item = Key>)) {
        let mut keys = (0..variables.count).map(|index| self.key(variables, index));
        match self.is_fortran() {
            true => work(&mut keys.collect::<Vec<_>>().into_iter()),
            false => work(&mut keys),
        }
    }

    /// Whether the call's handles are read rightly. Fortran's may have 8 bytes, and the standard ABI cannot convert them.
    #[inline(always)]
    fn is_legible(&self, variables: Variables) -> bool {
        let has_narrow_handles = || {
            variables.count == 1 || Block::find(variables.start as usize).is_some_and(|it| it.ty.size == 4)
        };
        !self.is_fortran()
            || self.is_private()
            || (has_narrow_handles() && self.key(variables, 0) != Key::Handle(Handle(0)))
    }

    #[inline(always)]
    pub fn created(&self, kind: Request) {
        let Some(variables) = self.variables().filter(|&it| self.is_legible(it)) else { return };
        let blocks = [self.scratch[0].get(), self.scratch[1].get()];
        request::create(self.key(variables, 0), kind, self.origin(), blocks);
    }

    pub fn started(&self) {
        if let Some(variables) = self.variables().filter(|&it| request::any_known() && self.is_legible(it)) {
            self.with_keys(variables, |keys| request::start(keys));
        }
    }

    /// The requests of a call that may complete some, if it matters which. A call that cannot be read is not announced,
    /// so it counts as one from plain code.
    #[inline(always)]
    fn announce(&self) -> Option<Variables> {
        let variables = self.variables().filter(|&it| self.is_legible(it))?;
        completion::expect();
        request::any_known().then_some(variables)
    }

    pub fn frees_request(&self) {
        self.announce().inspect(|&it| request::complete([self.key(it, 0)].into_iter(), true));
    }

    /// MPI overwrites the handles that it completes, so a call that polls keeps them until it ends.
    #[inline(always)]
    pub fn begin_completion(&self, outcome: Outcome) {
        self.scratch[0].set(NOT_POLLING);
        let Some(variables) = (outcome != Outcome::None).then(|| self.announce()).flatten() else { return };
        if outcome == Outcome::All {
            return self.with_keys(variables, |keys| request::complete(keys, false));
        }
        let (state, kept) = match self.key(variables, 0) {
            Key::Private(_) => (KEEPS_ONE, 0),
            Key::Handle(handle) if variables.count == 1 => (KEEPS_ONE, handle.0 as usize),
            Key::Handle(_) => {
                let keys: Vec<Key> = (0..variables.count).map(|index| self.key(variables, index)).collect();
                (KEEPS_LIST, Box::into_raw(Box::new(keys)) as usize)
            }
        };
        self.scratch[0].set(state);
        self.scratch[1].set(kept);
        request::begin_polling();
    }

    #[inline(always)]
    pub fn end_completion(&self, outcome: Outcome, succeeded: bool) {
        let (state, kept) = (self.scratch[0].get(), self.scratch[1].get());
        if state == NOT_POLLING {
            return;
        }
        // SAFETY: `begin_completion` has left the box there.
        let list = (state == KEEPS_LIST).then(|| unsafe { Box::from_raw(kept as *mut Vec<Key>) });
        if let Some(variables) = self.variables() {
            let key = |index: usize| match &list {
                Some(list) => list.get(index).copied(),
                None if self.is_private() => Some(self.key(variables, index)),
                None => Some(Key::Handle(Handle(kept as i64))),
            };
            let mut keys =
                self.completed(outcome, succeeded, variables.count as i64).filter_map(key).peekable();
            if keys.peek().is_some() {
                request::complete(keys, false);
            }
        }
        request::end_polling();
    }

    /// The positions of the requests that a call has completed. One that failed may have completed any.
    #[inline(always)]
    fn completed(&self, outcome: Outcome, succeeded: bool, all: i64) -> impl Iterator<Item = usize> {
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
            .map(|it| it as usize)
    }

    /// `MPI_Request_get_status` takes its request by value, and fails with the error of one that is complete. Open MPI's
    /// Fortran binding may answer without the C function, so that call is not announced.
    pub fn status_asked(&self, succeeded: bool) {
        if !self.is_fortran() && request::any_known() && (!succeeded || self.result(1, 0) != Some(0)) {
            request::complete([Key::Handle(Handle(self.integer(0)))].into_iter(), false);
        }
    }
}
