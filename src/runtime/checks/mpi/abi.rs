//! The constants that the three ABIs number differently: Open MPI's, that of MPICH and its derivatives (Intel
//! MPI, MVAPICH, Cray MPICH), and the standard one of MPI 5.

use super::constructor::Combiner::{self, *};
use std::ffi::c_int;
use typeart_layout::mpi::Symbol::{self, *};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Family {
    OpenMpi,
    Mpich,
    Standard,
}

pub struct Abi {
    pub family: Family,
    pub handle_bytes: usize,
    pub in_place: i64,
    pub buffer_automatic: i64,
    pub proc_null: i64,
    pub root: i64,
    pub cartesian: c_int,
    pub graph: c_int,
    pub distributed_graph: c_int,
    combiner_named: c_int,
    /// Counted from `MPI_COMBINER_NAMED`.
    combiners: &'static [Combiner],
    pub order_c: i64,
    /// `MPI_DISTRIBUTE_CYCLIC` follows.
    pub distribute_block: i64,
    pub default_darg: i64,
    pub status_bytes: usize,
    /// Which `int` of a status is the source. The tag follows.
    pub status_source: usize,
    pub status_ignore: i64,
    pub truncation: c_int,
    pub thread_multiple: c_int,
}

impl Abi {
    pub fn combiner(&self, number: c_int) -> Option<Combiner> {
        self.combiners.get(usize::try_from(number - self.combiner_named).ok()?).copied()
    }
}

/// The doubles are MPI 1's forms for Fortran.
#[rustfmt::skip]
const HISTORIC_COMBINERS: &[Combiner] = &[
    Named, Dup, Contiguous, Vector, HVector, HVector, Indexed, HIndexed, HIndexed, IndexedBlock, Struct, Struct,
    Subarray, Darray, Real, Complex, Integer, Resized, HIndexedBlock,
];

pub const OPEN_MPI: Abi = Abi {
    family: Family::OpenMpi,
    handle_bytes: 8,
    in_place: 1,
    buffer_automatic: 4,
    proc_null: -2,
    root: -4,
    cartesian: 1,
    graph: 2,
    distributed_graph: 3,
    combiner_named: 0,
    combiners: HISTORIC_COMBINERS,
    order_c: 0,
    distribute_block: 0,
    default_darg: -1,
    status_bytes: 24,
    status_source: 0,
    status_ignore: 0,
    truncation: 15,
    thread_multiple: 3,
};

pub const MPICH: Abi = Abi {
    family: Family::Mpich,
    handle_bytes: 4,
    in_place: -1,
    buffer_automatic: -2,
    proc_null: -1,
    root: -3,
    cartesian: 2,
    graph: 1,
    distributed_graph: 3,
    combiner_named: 1,
    combiners: HISTORIC_COMBINERS,
    order_c: 56,
    distribute_block: 121,
    default_darg: -49767,
    status_bytes: 20,
    status_source: 2,
    status_ignore: 1,
    truncation: 14,
    thread_multiple: 3,
};

pub const STANDARD: Abi = Abi {
    family: Family::Standard,
    handle_bytes: 8,
    in_place: 1,
    buffer_automatic: 2,
    proc_null: -3,
    root: -4,
    cartesian: 211,
    graph: 212,
    distributed_graph: 213,
    combiner_named: 101,
    #[rustfmt::skip]
    combiners: &[
        Named, Dup, Contiguous, Vector, HVector, Indexed, HIndexed, IndexedBlock, HIndexedBlock, Struct, Subarray,
        Darray, Real, Complex, Integer, Resized,
    ],
    order_c: 12,
    distribute_block: 17,
    default_darg: 19,
    status_bytes: 32,
    status_source: 0,
    status_ignore: 0,
    truncation: 15,
    thread_multiple: 4096,
};

/// A predefined handle: a variable in Open MPI, and a number in the others.
#[derive(Clone, Copy)]
pub struct Constant {
    pub open_mpi: Symbol,
    pub mpich: i64,
    pub standard: i64,
}

const fn constant(open_mpi: Symbol, mpich: i64, standard: i64) -> Constant {
    Constant { open_mpi, mpich, standard }
}

pub const COMM_WORLD: Constant = constant(ompi_mpi_comm_world, 0x4400_0000, 0x101);
pub const COMM_SELF: Constant = constant(ompi_mpi_comm_self, 0x4400_0001, 0x102);
pub const COMM_NULL: Constant = constant(ompi_mpi_comm_null, 0x0400_0000, 0x100);
pub const DATATYPE_NULL: Constant = constant(ompi_mpi_datatype_null, 0x0c00_0000, 0x200);
pub const WIN_NULL: Constant = constant(ompi_mpi_win_null, 0x2000_0000, 0x110);
pub const NO_OP: Constant = constant(ompi_mpi_op_no_op, 0x5800_000e, 0x3d);
pub const MESSAGE_NO_PROC: Constant = constant(ompi_message_no_proc, 0x6c00_0000, 0x129);

/// In the order of `typeart_layout::ledger::REDUCTIONS`.
pub const REDUCTIONS: [Constant; 12] = [
    constant(ompi_mpi_op_max, 0x5800_0001, 0x23),
    constant(ompi_mpi_op_min, 0x5800_0002, 0x22),
    constant(ompi_mpi_op_sum, 0x5800_0003, 0x21),
    constant(ompi_mpi_op_prod, 0x5800_0004, 0x24),
    constant(ompi_mpi_op_land, 0x5800_0005, 0x30),
    constant(ompi_mpi_op_band, 0x5800_0006, 0x28),
    constant(ompi_mpi_op_lor, 0x5800_0007, 0x31),
    constant(ompi_mpi_op_bor, 0x5800_0008, 0x29),
    constant(ompi_mpi_op_lxor, 0x5800_0009, 0x32),
    constant(ompi_mpi_op_bxor, 0x5800_000a, 0x2a),
    constant(ompi_mpi_op_minloc, 0x5800_000b, 0x38),
    constant(ompi_mpi_op_maxloc, 0x5800_000c, 0x39),
];
