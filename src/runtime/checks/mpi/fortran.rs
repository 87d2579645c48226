//! What Fortran's bindings make of a handle, a buffer and a status.
//!
//! Addresses such as `MPI_IN_PLACE` are those of variables, which each binding names in its own way, whatever the ABI of its C
//! library. If none of these names is known, or a buffer is a section with gaps, only the binding knows what the call means. It
//! is then checked as it reaches C.

use super::Call;
use super::abi::Family;
use super::amount::{Use, run_of};
use super::library::{Handle, Library, integer_at};
use crate::memory::{Block, fortran};
use crate::report;
use std::ffi::c_int;
use typeart_layout::finding::{Kind, Severity};
use typeart_layout::mpi::Symbol::{self, *};
use typeart_layout::mpi::{Amount, Argument, frame};

struct Sentinels {
    bottom: Symbol,
    /// With its offset in that COMMON block.
    in_place: (Symbol, usize),
    automatic: Symbol,
}

const fn sentinels(bottom: Symbol, in_place: (Symbol, usize), automatic: Symbol) -> Sentinels {
    Sentinels { bottom, in_place, automatic }
}

const OPEN_MPI: Sentinels =
    sentinels(mpi_fortran_bottom_, (mpi_fortran_in_place_, 0), mpi_fortran_buffer_automatic_);
/// Here and below: under `-fno-underscoring`.
const BARE_OPEN_MPI: Sentinels =
    sentinels(mpi_fortran_bottom, (mpi_fortran_in_place, 0), mpi_fortran_buffer_automatic);
const OF_INTEGERS: &[Sentinels] = &[
    OPEN_MPI,
    sentinels(mpipriv1_, (mpipriv1_, size_of::<c_int>()), mpifcmba_),
    BARE_OPEN_MPI,
    sentinels(mpipriv1, (mpipriv1, size_of::<c_int>()), mpifcmba),
];
const OF_F08: &[Sentinels] = &[
    OPEN_MPI,
    sentinels(MPIR_F08_MPI_BOTTOM, (MPIR_F08_MPI_IN_PLACE, 0), MPIR_F08_MPI_BUFFER_AUTOMATIC),
    BARE_OPEN_MPI,
];

/// The standard ABI's function for an `MPI_*_f2c`.
fn in_standard_abi(convert: Symbol) -> Symbol {
    match convert {
        PMPI_Comm_f2c => PMPI_Comm_fromint,
        PMPI_Type_f2c => PMPI_Type_fromint,
        PMPI_Op_f2c => PMPI_Op_fromint,
        PMPI_Win_f2c => PMPI_Win_fromint,
        PMPI_Message_f2c => PMPI_Message_fromint,
        PMPI_Request_f2c => PMPI_Request_fromint,
        other => other,
    }
}

impl Library<'_> {
    /// MPICH's handles are the same in both languages. Open MPI gives null for a number that is none.
    #[cold]
    pub fn handle_from_fortran(self, handle: i64, convert: Symbol) -> Handle {
        let convert = match self.abi.family {
            Family::Mpich => return Handle(handle),
            Family::OpenMpi => convert,
            Family::Standard => in_standard_abi(convert),
        };
        // SAFETY: the address is null or that of such a function, which the binding is about to call with this number.
        let convert = unsafe {
            std::mem::transmute::<usize, Option<extern "C" fn(c_int) -> i64>>(self.address(convert))
        };
        Handle(convert.filter(|_| self.is_usable()).map_or(0, |convert| convert(handle as c_int)))
    }
}

impl Call<'_> {
    fn sentinels(&self) -> impl Iterator<Item = &'static Sentinels> {
        let all = if self.flags & frame::F08 == 0 { OF_INTEGERS } else { OF_F08 };
        all.iter().filter(|it| self.library.has(it.bottom))
    }

    /// A buffer's address, and its size if it is a section with gaps.
    fn section(&self, buffer: Argument) -> (usize, Option<isize>) {
        match self.flags & frame::DESCRIBED {
            0 => (self.argument(buffer), None),
            // SAFETY: the flag says that the argument is a descriptor.
            _ => unsafe { fortran::section(self.argument(buffer)) },
        }
    }

    pub fn has_readable_buffers(&self) -> bool {
        let is_readable = |index| self.sentinels().next().is_some() && self.section(index).1.is_none();
        self.row.function.buffers().iter().all(|it| is_readable(it.address))
    }

    /// MPICH returns from a call that needs more than a section with gaps has, before it reaches C and without an error handler.
    #[cold]
    pub fn check_sections(&self) {
        for buffer in self.row.function.buffers().iter().filter(|it| matches!(it.amount, Amount::Count(_))) {
            let (start, Some(bytes)) = self.section(buffer.address) else { continue };
            let Some((it, extent)) = Use::new(self, buffer).and_then(|it| Some((it, it.extent()?))) else {
                continue;
            };
            let Some(data) = it.data(extent).filter(|it| it.count > 0) else { continue };
            let needed = run_of(&data).span().1;
            if needed > bytes as i64 {
                let block = Block::find(start);
                report::emit(
                    Kind::BufferOverflow,
                    Severity::Error,
                    report::Subject::from(self.origin()).with(block),
                    || {
                        let message = format!(
                            "{}, but the section has only {bytes} of the {needed} bytes needed",
                            it.action(extent)
                        );
                        (message, block.iter().map(report::allocation).collect())
                    },
                );
            }
        }
    }

    #[cold]
    pub fn buffer_from_fortran(&self, index: Argument) -> i64 {
        let (address, library) = (self.section(index).0, self.library);
        let is = |symbol, offset| library.has(symbol) && address == library.address(symbol) + offset;
        let meaning = self.sentinels().find_map(|it| match () {
            () if is(it.bottom, 0) => Some(0),
            () if is(it.in_place.0, it.in_place.1) => Some(library.abi.in_place),
            () => is(it.automatic, 0).then_some(library.abi.buffer_automatic),
        });
        meaning.unwrap_or(address as i64)
    }

    /// A program that passes no `ierror` goes on as after success.
    pub fn has_succeeded(&self, status: usize) -> bool {
        match self.flags & frame::F08 {
            0 => status as i32 == 0,
            // SAFETY: MPI has just written the variable.
            _ => status == 0 || unsafe { integer_at(status as i64, 0, false) } == 0,
        }
    }
}
