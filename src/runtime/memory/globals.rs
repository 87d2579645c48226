//! Global and thread-local variables.

use crate::index::{Entry, Index};
use crate::memory::{Block, fortran, ranges, stack};
use crate::model::SiteId;
use crate::sys::arch;
use crate::sys::elf;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering};

static GLOBALS: Index = Index::new();
static THREAD_LOCALS: AtomicPtr<ThreadLocal> = AtomicPtr::new(null_mut());

/// Returns the address of the calling thread's instance.
pub type Locator = extern "C" fn() -> usize;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    /// The program's own variables lie this far below the pointer of every thread.
    Below(usize),
    /// A library's lie in a block that each thread allocates on first use. A query must not cause that, so
    /// it does not call the locator.
    InBlock { module: usize, offset: usize },
}

/// A node of a list that only grows.
struct ThreadLocal {
    /// Its [`Locator`], or 0 while the library is not loaded.
    owner: AtomicUsize,
    place: Place,
    /// The loader's count when it loaded the library.
    generation: AtomicUsize,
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
        Some(known) if fortran::covers(known, entry) => {}
        Some(known) if fortran::covers(entry, known) => GLOBALS.replace(known, entry),
        Some(known) => {
            let size = known.end().max(entry.end()) - known.start;
            GLOBALS.replace(known, Entry { start: known.start, size, site: known.site.as_bytes() });
        }
    }
}

/// False if the entry is not that of a global.
pub fn retype(entry: Entry, site: SiteId) -> bool {
    let known = GLOBALS.find(entry.start).filter(|known| known.site == entry.site);
    known.inspect(|&known| GLOBALS.insert(Entry { site, ..known })).is_some()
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
pub fn add_thread_local(locator: Locator, size: usize, site: SiteId) {
    let address = locator();
    let place = match elf::thread_local_block(address) {
        None => return,
        Some((0, ..)) => Place::Below(arch::thread_pointer() - address),
        Some((_, module, start)) => Place::InBlock { module, offset: address - start },
    };
    let unloaded =
        |node: &&ThreadLocal| (node.site, node.place, node.owner.load(Ordering::Relaxed)) == (site, place, 0);
    let node = thread_locals().find(unloaded).unwrap_or_else(|| {
        let (owner, generation, next) = (0.into(), 0.into(), THREAD_LOCALS.load(Ordering::Relaxed));
        let node = Box::leak(Box::new(ThreadLocal { owner, place, generation, size, site, next }));
        THREAD_LOCALS.store(node, Ordering::Release);
        node
    });
    node.generation.store(arch::thread_local_generation(), Ordering::Relaxed);
    node.owner.store(locator as usize, Ordering::Release);
}

pub fn remove_thread_local(locator: Locator) {
    for node in thread_locals() {
        let _ = node.owner.compare_exchange(locator as usize, 0, Ordering::Release, Ordering::Relaxed);
    }
}

#[inline]
pub fn find(address: usize) -> Option<Entry> {
    GLOBALS.find(address)
}

/// Finds the calling thread's variables, and other threads' instances of the program's own.
pub fn find_thread_local(address: usize) -> Option<Entry> {
    let other = thread_locals().next().and_then(|_| stack::thread_pointer_above(address));
    thread_locals().filter(|node| node.owner.load(Ordering::Acquire) != 0).find_map(|node| {
        let at = |start| Some(Entry { start, size: node.size, site: node.site }).filter(|e| e.holds(address));
        match node.place {
            Place::Below(distance) => at(arch::thread_pointer() - distance).or_else(|| at(other? - distance)),
            Place::InBlock { module, offset } => {
                let is_current = arch::thread_local_generation() >= node.generation.load(Ordering::Relaxed);
                at(arch::thread_local_block(module).filter(|_| is_current)? + offset)
            }
        }
    })
}
