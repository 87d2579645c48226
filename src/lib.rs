//! The compiler wrappers and the `typeart` program.

pub mod cli;
pub mod driver;
