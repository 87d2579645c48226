//! Global and thread-local variables.

use crate::block::Block;
use crate::index::{Entry, Index};
use crate::site::SiteId;
use crate::{arch, ranges, stack};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering};

static GLOBALS: Index = Index::new();
static THREAD_LOCALS: AtomicPtr<ThreadLocal> = AtomicPtr::new(null_mut());

/// Returns the address of the calling thread's instance.
pub type Locator = extern "C" fn() -> usize;

/// A node of a list that only grows.
struct ThreadLocal {
    /// A [`Locator`], or 0 while the library is not loaded.
    locator: AtomicUsize,
    /// How far below the thread pointer the variable lies, if that is the same in every thread. Else 0.
    distance: usize,
    size: usize,
    site: SiteId,
    next: *const ThreadLocal,
}

fn thread_locals() -> impl Iterator<Item = &'static ThreadLocal> {
    // SAFETY: nodes are leaked, and complete before they are linked.
    let node = |pointer: *const ThreadLocal| unsafe { pointer.as_ref() };
    std::iter::successors(node(THREAD_LOCALS.load(Ordering::Acquire)), move |previous| node(previous.next))
}

pub fn add(entry: Entry) {
    match GLOBALS.find(entry.start) {
        None => GLOBALS.insert(entry),
        // Several units define the variable, or the linker merged constants. Which type is in force is not
        // known unless they agree.
        Some(known) if known.size == entry.size && Block::of(known).ty.is(Block::of(entry).ty) => {}
        Some(known) => {
            let size = known.end().max(entry.end()) - known.start;
            GLOBALS.replace(known, Entry { start: known.start, size, site: known.site.as_bytes() });
        }
    }
}

/// Leaves a variable that another library also defines, and registered first.
pub fn remove(entry: Entry) {
    let own = |known: &Entry| std::ptr::eq(known.site.site().origin, entry.site.site().origin);
    if let Some(known) = GLOBALS.find(entry.start).filter(own) {
        GLOBALS.remove(known.start);
        ranges::clear(known.start, known.end());
    }
}

/// The caller holds the lock on units.
pub fn add_thread_local(locator: Locator, size: usize, site: SiteId, in_program: bool) {
    let unloaded = |node: &&ThreadLocal| node.site == site && node.locator.load(Ordering::Relaxed) == 0;
    if let Some(node) = thread_locals().find(unloaded) {
        node.locator.store(locator as usize, Ordering::Release);
        return;
    }
    let distance = if in_program { arch::thread_pointer().wrapping_sub(locator()) } else { 0 };
    let next = THREAD_LOCALS.load(Ordering::Relaxed);
    let node = ThreadLocal { locator: AtomicUsize::new(locator as usize), distance, size, site, next };
    THREAD_LOCALS.store(Box::leak(Box::new(node)), Ordering::Release);
}

pub fn remove_thread_local(locator: Locator) {
    for node in thread_locals() {
        let _ = node.locator.compare_exchange(locator as usize, 0, Ordering::Release, Ordering::Relaxed);
    }
}

#[inline]
pub fn find(address: usize) -> Option<Entry> {
    GLOBALS.find(address)
}

/// Finds the calling thread's variables, and other threads' instances of the program's own.
pub fn find_thread_local(address: usize) -> Option<Entry> {
    let owner = thread_locals().next().and_then(|_| stack::thread_pointer_above(address));
    thread_locals().find_map(|node| {
        let at = |start| Some(Entry { start, size: node.size, site: node.site }).filter(|e| e.holds(address));
        if node.distance != 0 {
            let below = |pointer: usize| at(pointer.wrapping_sub(node.distance));
            return below(arch::thread_pointer()).or_else(|| below(owner?));
        }
        // SAFETY: the word is 0, which is `None`, or the locator of a loaded library.
        let locator =
            unsafe { std::mem::transmute::<usize, Option<Locator>>(node.locator.load(Ordering::Acquire)) };
        at(locator?())
    })
}
