//! The library that instrumented programs link: it records what memory holds and answers queries.
//!
//! Recording, forgetting and querying take no lock and never call `malloc`, so they work in signal
//! handlers, in a program's own allocator and after `fork`. Only loading a unit takes a lock.

#[cfg(not(all(target_arch = "x86_64", target_os = "linux", target_env = "gnu")))]
compile_error!("the runtime supports x86-64 Linux with glibc; arch.rs and interpose/ are the parts to port");

mod api;
mod arch;
mod arena;
mod block;
mod call;
mod device;
mod fortran;
mod globals;
mod gpu;
mod heap;
mod index;
mod interpose;
mod matcher;
mod memref;
mod mpi;
mod opencl;
mod process;
mod ranges;
mod report;
mod resolve;
mod shortcut;
mod site;
mod stack;
mod table;
#[cfg(test)]
mod tests;
mod types;
mod unit;
mod wrapper;

/// The program's allocator may be instrumented, not yet initialised, or watched by a leak checker.
#[global_allocator]
static ALLOCATOR: dlmalloc::GlobalDlmalloc = dlmalloc::GlobalDlmalloc;
