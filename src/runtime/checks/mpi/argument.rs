//! A call's arguments as the C binding has them. Fortran passes each by address, has integers for all
//! handles, and counts from 1.

use super::Call;
use super::library::{Handle, integer_at};
use typeart_layout::mpi::{Argument, Symbol, frame};

impl Call<'_> {
    #[inline]
    pub fn is_fortran(&self) -> bool {
        self.flags & frame::FORTRAN != 0
    }

    #[inline]
    fn word(&self, index: Argument) -> i64 {
        self.argument(index) as i64
    }

    /// An array, or the place for a result.
    #[inline]
    pub fn pointer(&self, index: Argument) -> Option<i64> {
        Some(self.word(index)).filter(|&address| address != 0)
    }

    #[inline]
    fn value(&self, index: Argument, wide: bool) -> i64 {
        if !self.is_fortran() {
            return if wide { self.word(index) } else { (self.word(index) as i32).into() };
        }
        // SAFETY: MPI is about to read the same variable.
        self.pointer(index).map_or(0, |address| unsafe { integer_at(address, 0, wide) })
    }

    /// Of a wider integer, Fortran gives the low half here, which is never too much for a count.
    #[inline]
    pub fn integer(&self, index: Argument) -> i64 {
        self.value(index, false)
    }

    /// An `int`, or in a large-count form an `MPI_Count`.
    #[inline]
    pub fn count(&self, index: Argument) -> i64 {
        self.value(index, self.row.function.large)
    }

    /// An `MPI_Aint`.
    pub fn size(&self, index: Argument) -> i64 {
        self.value(index, true)
    }

    #[inline]
    pub fn buffer(&self, index: Argument) -> i64 {
        if self.is_fortran() { self.buffer_from_fortran(index) } else { self.word(index) }
    }

    /// `kind` is the function that converts such a handle from Fortran.
    #[inline]
    pub fn handle(&self, index: Argument, kind: Symbol) -> Handle {
        self.converted(self.value(index, self.handle_bytes() == 8), kind)
    }

    #[inline]
    pub fn converted(&self, handle: i64, kind: Symbol) -> Handle {
        if self.is_fortran() { self.library.handle_from_fortran(handle, kind) } else { Handle(handle) }
    }

    /// For the rows that have one last.
    #[inline(always)]
    pub fn communicator_handle(&self) -> Handle {
        self.handle(self.row.function.arguments - 1, Symbol::PMPI_Comm_f2c)
    }

    /// The handle that an argument points to, as C has it.
    pub fn handle_behind(&self, index: Argument) -> Option<Handle> {
        // SAFETY: callers ask only for a variable that MPI is about to read, or has just written.
        self.pointer(index).map(|variable| unsafe { self.library.handle_at(variable, 0) })
    }

    /// The size of a handle in the program's memory.
    #[inline]
    pub fn handle_bytes(&self) -> usize {
        if self.is_fortran() { 4 } else { self.library.abi.handle_bytes }
    }

    /// # Safety
    /// The program's `array` must have a handle at this index.
    pub unsafe fn handle_at(&self, array: i64, index: usize, kind: Symbol) -> Handle {
        // SAFETY: the caller's promise.
        self.converted(unsafe { integer_at(array, index, self.handle_bytes() == 8) }, kind)
    }
}
