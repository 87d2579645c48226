//! What start-up has found out about the process's allocator.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// A fact that holds from the moment at which it is noted.
pub struct Fact(AtomicBool);

impl Fact {
    const fn new() -> Self {
        Self(AtomicBool::new(false))
    }

    pub fn note(&self) {
        self.0.store(true, Relaxed);
    }

    pub fn holds(&self) -> bool {
        self.0.load(Relaxed)
    }
}

/// A sanitizer is the allocator. It may also keep locals away from the stack.
pub static IS_SANITIZER: Fact = Fact::new();
/// No library takes the place of glibc's `malloc`, which puts a header between any two blocks.
pub static IS_GLIBC: Fact = Fact::new();
/// Uninstrumented code can free a block unseen, as when the program itself defines `free`.
pub static HIDES_FREES: Fact = Fact::new();
/// An instrumented unit defines `malloc` or `operator new`.
pub static IS_OWN: Fact = Fact::new();

/// Whether the address just behind a block can start no other block.
pub fn separates_blocks() -> bool {
    IS_GLIBC.holds() && !IS_OWN.holds()
}
