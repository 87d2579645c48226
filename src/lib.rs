//! The compiler driver and the `typeart` command.
