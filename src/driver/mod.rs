//! The compiler wrappers: command line → plan → processes.
//!
//! Each family of compilers has a module that finds the real program and makes a `Plan`, and
//! `execute` runs every plan. Planning may read files and the environment, ask tools questions, and write
//! typeart's own files: the installation, cached helper libraries and a temporary folder. It writes none of
//! the command's outputs.
//!
//! A module imports only from its own group and from those listed before it, and never in a circle.

// Basics.
mod compiler_names;
mod gcc_flags;
pub mod kind;
pub mod messages;
mod once;
mod response_file;
pub mod search;
mod vendor_flags;
pub mod word;

// Processes and plans.
pub mod declarations;
mod execute;
mod handover;
pub mod job;
mod plan;

// What the user has asked for, and what is installed.
pub mod command_line;
pub mod compiler;
pub mod gpu;
pub mod install;
pub mod settings;

// The planners.
pub mod clang;
mod cray;
pub mod flang;
mod hipcc;
mod launcher;
mod mlir;
pub mod mpi;
mod nvcc_host;

// The entry points of the programs in `wrappers/`.
pub mod companion;
pub mod nvcc;
mod wrapper;

pub use kind::{Language, Wrapper};
pub use wrapper::main;
