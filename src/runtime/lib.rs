//! The library that instrumented programs link: it records what memory holds and answers queries.
//!
//! Recording, forgetting and querying take no lock and never call `malloc`, so they work in signal
//! handlers, in a program's own allocator and after `fork`. Loading a unit and some checks take locks.
//!
//! The modules are layers. From the top, they are `lifecycle`, `entry`, `checks`, `report`, `matcher`, `memory`,
//! `model`, `index` and `sys`, and each imports only those below it.

#[cfg(not(all(target_arch = "x86_64", target_os = "linux", target_env = "gnu")))]
compile_error!(
    "the runtime supports x86-64 Linux with glibc; sys/ and entry/interpose/ are the parts to port"
);

mod checks;
mod entry;
mod index;
mod lifecycle;
mod matcher;
mod memory;
mod model;
mod report;
mod sys;
#[cfg(test)]
mod tests;

#[global_allocator]
static ALLOCATOR: sys::own_heap::OwnHeap = sys::own_heap::OwnHeap;
