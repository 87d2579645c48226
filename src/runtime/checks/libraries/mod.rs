//! The checks of functions that a declaration describes (`typeart_layout::api`). Nothing here knows a library, apart
//! from the decoders of handles.
//!
//! The first call of a function decodes its declaration, and finds out which file the function comes from. After that a
//! call takes three steps:
//!
//! 1. The numbers that are passed by reference. Other checks read them, so a fault here ends the call's checks. Most are
//!    plain variables whose type the pass has seen, and one comparison covers them all.
//! 2. The arrays. One that is like an earlier correct one needs only its extent and its block's bounds.
//! 3. On the way to a report: would the library refuse these arguments? Then it tells the program itself.

mod buffer;
mod elements;
mod evaluate;
mod hdf5;
mod judge;
mod kept;
mod netcdf;
mod prepared;
mod provider;
mod shape;

use super::call::{self, Checks};
use crate::model::Origin;
use crate::sys::{KeepErrno, OPTIONS};
use evaluate::Evaluator;
use prepared::Prepared;
use typeart_layout::api::Keeping;

pub struct Declared;

type Call<'a> = call::Call<'a, Declared>;

impl Checks for Declared {
    /// Two units may declare one name in different ways, so the declaration comes with the frame's table.
    type Row = ();
    type Library<'a> = &'static Prepared;

    fn row(_: &'static Origin, _arguments: usize, _flags: u64) -> Option<()> {
        Some(())
    }

    #[inline(always)]
    fn library(_: &(), table: &[usize]) -> Option<&'static Prepared> {
        // SAFETY: this is the table of a declared function.
        OPTIONS.check.then(|| unsafe { Prepared::of(table) })?
    }

    #[inline(always)]
    fn enter(call: &Call) {
        let evaluator = Evaluator::new(call, 0);
        buffer::check_all(&evaluator);
        if let Some(keeping @ (Keeping::Checks(_) | Keeping::Drops(_))) = &call.library.declaration.keeping {
            let _errno = KeepErrno::new();
            kept::apply(&evaluator, keeping, 0);
        }
    }

    fn leave(call: &Call, result: usize, caller: usize) {
        let _errno = KeepErrno::new();
        if let Some(keeping) = &call.library.declaration.keeping {
            kept::apply(&Evaluator::new(call, result as i64), keeping, caller);
        }
    }
}
