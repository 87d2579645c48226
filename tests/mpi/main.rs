//! The MPI checks and their reports, end to end with both MPIs.

mod checks;
mod merging;
#[path = "../support/mpi.rs"]
mod mpi;
mod nesting;
mod options;
#[path = "../support/mod.rs"]
mod support;
mod table;

use support::Folder;
