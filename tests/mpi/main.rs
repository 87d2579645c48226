//! Reports, their options, and the table of MPI functions. tests/cases/mpi has the checks themselves.

mod merging;
#[path = "../support/mpi.rs"]
mod mpi;
mod options;
#[path = "../support/mod.rs"]
mod support;
mod table;

use support::Folder;
