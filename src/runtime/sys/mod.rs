//! The lowest layer: the processor, the kernel, glibc and the loader. It knows nothing of types or blocks.

pub mod allocator;
pub mod arch;
mod chunks;
pub mod elf;
mod errno;
pub mod files;
pub mod lock;
pub mod log;
pub mod mapping;
mod options;
pub mod other_thread;
pub mod own_heap;
pub mod pages;
pub mod side_stack;
mod signals;

pub use errno::KeepErrno;
pub use options::OPTIONS;
pub use pages::PAGE;
pub use signals::{SignalsHeld, signal_stack};

/// Has the compiler move the branch that calls it out of the way of the others.
#[cold]
pub fn unusual() {}
