//! The stages that tell the runtime which memory exists, and with which type.
//!
//! Each works in two steps. Before the optimiser it reads types, while markers and debug information are
//! still there. Afterwards it emits code, for only the memory that the optimiser has left.

pub mod escape;
pub mod fortran;
pub mod global;
pub mod heap;
pub mod stack;
mod variable;
