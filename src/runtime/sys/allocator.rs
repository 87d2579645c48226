//! What start-up has found out about the process's allocator.

pub use super::chunks::is_free;
use super::mapping::read_if_mapped;
use std::sync::atomic::{AtomicBool, AtomicU8, Ordering::Relaxed};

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
/// No library takes the place of glibc's `malloc` or `free`.
pub static IS_GLIBC: Fact = Fact::new();

/// Ways in which memory is given back.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Releases {
    /// Calls of a `free` that is part of the program.
    Free,
    /// Calls of an `operator delete` that is part of the program.
    Delete,
    /// Any other free.
    Other,
    /// `munmap`, `mremap` and `mmap` over an older mapping.
    Unmap,
}

/// One bit for each of the [`Releases`] that the runtime may miss.
static HIDDEN: AtomicU8 = AtomicU8::new(0);
/// And one for each that reports its own calls.
static INSTRUMENTED: AtomicU8 = AtomicU8::new(0);

/// Returns whether that is news.
pub fn hide(releases: Releases) -> bool {
    let bit = (1 << releases as u8) & !INSTRUMENTED.load(Relaxed);
    !HIDDEN.fetch_or(bit, Relaxed) & bit != 0
}

/// The program's function has turned out to be instrumented.
pub fn reveal(releases: Releases) {
    INSTRUMENTED.fetch_or(1 << releases as u8, Relaxed);
    HIDDEN.fetch_and(!(1 << releases as u8), Relaxed);
}

pub fn is_hidden(releases: Releases) -> bool {
    HIDDEN.load(Relaxed) >> releases as u8 & 1 != 0
}

/// Whether a block from `malloc` or `new` may be freed unseen.
#[inline]
pub fn hides_frees() -> bool {
    HIDDEN.load(Relaxed) & !(1 << Releases::Unmap as u8) != 0
}

/// Whether the address just behind this block can start no other block. That is so for a chunk of glibc's `malloc`,
/// which has its size in the word before it. A pool may cut its blocks from such a chunk, and leave no gaps.
pub fn is_separated(start: usize, size: usize) -> bool {
    const FLAGS: usize = 7;
    const IS_MAPPED: usize = 2;
    const SMALLEST: usize = 32;
    let fits = |header: usize| {
        let needed = (size + size_of::<usize>()).next_multiple_of(16).max(SMALLEST);
        // A remainder stays with the chunk if it is too small to be one itself.
        let spare = if header & IS_MAPPED == 0 { 2 * SMALLEST } else { 1 << 30 };
        let unit = if header & IS_MAPPED == 0 { 16 } else { super::PAGE };
        let end = (start - 16).wrapping_add(header & !FLAGS);
        (needed..needed + spare).contains(&(header & !FLAGS)) && end.is_multiple_of(unit)
    };
    IS_GLIBC.holds()
        && start >= 16
        && start.is_multiple_of(16)
        && read_if_mapped(start - size_of::<usize>()).is_some_and(fits)
}
