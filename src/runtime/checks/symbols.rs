//! An API's library, reached through the table of weak references that each unit carries.

use crate::sys::arch::invoke;
use std::marker::PhantomData;

/// `S` numbers the table's entries.
#[derive(Clone, Copy)]
pub struct Symbols<'a, S> {
    pub table: &'a [usize],
    symbol: PhantomData<S>,
}

impl<'a, S: Copy + Into<usize>> Symbols<'a, S> {
    #[inline(always)]
    pub fn new(table: &'a [usize]) -> Self {
        Self { table, symbol: PhantomData }
    }

    /// `None` if the library lacks the symbol, or if the unit is from a release whose table ends before it.
    #[inline(always)]
    pub fn address(self, symbol: S) -> Option<usize> {
        self.table.get(symbol.into()).copied().filter(|&address| address != 0)
    }

    /// # Safety
    /// Here and below: the arguments must suit the function.
    #[inline(always)]
    pub unsafe fn call(self, function: S, arguments: &[usize]) -> Option<usize> {
        // SAFETY: the caller's promise.
        Some(unsafe { invoke(self.address(function)?, arguments) })
    }

    /// Calls a function that returns an `int`.
    #[inline(always)]
    pub unsafe fn status(self, function: S, arguments: &[usize]) -> Option<i32> {
        // SAFETY: the caller's promise.
        unsafe { self.call(function, arguments) }.map(|status| status as i32)
    }
}
