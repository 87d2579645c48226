//! Reports, their options, and the table of MPI functions. tests/cases/mpi has the checks themselves.

mod baseline;
mod merging;
#[path = "../support/mpi.rs"]
mod mpi;
mod options;
mod run;
#[path = "../support/mod.rs"]
mod support;
mod table;

use support::Folder;
