//! Puts a check around each call that a row of an API's table names.

mod frame;
pub mod gpu;
pub mod mpi;
pub mod opencl;
