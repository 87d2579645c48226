//! Reads the requests of a call that starts or completes some.

use super::Call;
use super::library::{Handle, integer_at};
use typeart_layout::mpi::{Action, Argument, Outcome};

/// A copy of a call's handles, since MPI overwrites those that it completes.
pub type Handles = smallvec::SmallVec<[Handle; 16]>;

/// A call's requests.
#[derive(Clone, Copy)]
pub struct Variables {
    pub start: i64,
    pub count: usize,
}

impl Call<'_> {
    /// The `int` at this index of an array that the call has filled.
    #[inline(always)]
    pub fn result(&self, array: Argument, index: usize) -> Option<i64> {
        // SAFETY: callers ask only for what the call has written.
        self.pointer(array).map(|array| unsafe { integer_at(array, index, false) })
    }

    #[inline(always)]
    pub fn variables(&self) -> Option<Variables> {
        let start = self.pointer(self.row.function.requests(self.arguments.len())?)?;
        let count = match self.row.function.action {
            Action::Complete { many: true, .. } | Action::Start { many: true } => self.integer(0),
            _ => 1,
        };
        (count > 0).then_some(Variables { start, count: count as usize })
    }

    /// For a call of the C binding. MPI must be about to read the variables, or have just written them.
    #[inline(always)]
    pub fn handles(&self) -> impl Iterator<Item = Handle> {
        let Variables { start, count } = self.variables().unwrap_or(Variables { start: 0, count: 0 });
        // SAFETY: the index is one of the call's.
        (0..count).map(move |index| unsafe { self.library.handle_at(start, index) })
    }

    /// For each request that a call has completed: the index of its status, and its own. A call that has failed may have
    /// completed any.
    #[inline(always)]
    pub fn completed(
        &self,
        outcome: Outcome,
        succeeded: bool,
        all: usize,
    ) -> impl Iterator<Item = (usize, usize)> {
        let all = all as i64;
        let (count, indices) = match outcome {
            _ if !succeeded => (all, None),
            Outcome::All => (all, None),
            Outcome::AllIf { flag } => (if self.result(flag, 0) == Some(0) { 0 } else { all }, None),
            Outcome::One { index } => (1, Some(index)),
            Outcome::Some { count } => (self.result(count, 0).unwrap_or(0), Some(count + 1)),
        };
        // `MPI_UNDEFINED` is negative.
        let first = i64::from(self.is_fortran());
        (0..count.min(all)).filter_map(move |nth| {
            let index = indices.map_or(Some(nth), |array| Some(self.result(array, nth as usize)? - first))?;
            (0..all).contains(&index).then_some((nth as usize, index as usize))
        })
    }
}
