//! Blocks that a GPU's runtime has allocated. They are heap records, under a variant of their site that has their space.
//! Plain code may free one unseen, so each also has the vendor's number for it, to be checked before a report.
//! A block from one of HIP's pools may get the number of the one before it, so `entry::interpose` sees HIP's frees.

mod freed;

pub use freed::{Released, freed_at, released_at};

use super::{Block, heap};
use crate::index::{Entry, Index};
use crate::model::SiteId;
use crate::sys::lock::{Guard, Level, Lock};
use std::collections::BTreeMap;
use typeart_layout::Space;

/// A vendor's way to tell allocations apart that have had one address.
pub trait Numbering: Sync {
    /// An allocation that a graph captures need not have a number yet.
    fn number_at(&self, address: usize) -> Option<u64>;
}

pub struct Allocation {
    end: usize,
    /// With the number that it had when it was recorded.
    numbering: Option<(&'static dyn Numbering, Option<u64>)>,
}

/// By start. No two overlap.
pub type Allocations = BTreeMap<usize, Allocation>;

/// The host's own memory, while it is registered with a vendor.
static PINNED: Index = Index::new();
/// What was registered before a reset, which ends the registrations of one device only.
static PERHAPS_PINNED: Index = Index::new();

pub fn allocations() -> Guard<'static, Allocations> {
    static ALLOCATIONS: Lock<Allocations> = Lock::new(Level::DeviceBlocks, BTreeMap::new());
    ALLOCATIONS.lock()
}

fn block_at(start: usize) -> Option<Entry> {
    heap::starting_at(start).filter(|entry| entry.site.site().space != Space::Host)
}

fn forget(start: usize, site: Option<SiteId>) -> Option<Entry> {
    block_at(start).and_then(|_| heap::forget(start, site))
}

/// The first block that starts above the address.
pub fn block_after(address: usize) -> Option<Entry> {
    let start = *allocations().range(address + 1..).next()?.0;
    block_at(start)
}

/// Whether the vendor has a block at the address that plain code has allocated.
pub fn is_foreign(address: usize, numbering: &dyn Numbering) -> bool {
    let nearest =
        allocations().range(..=address).next_back().and_then(|(_, allocation)| allocation.numbering?.1);
    numbering.number_at(address).is_some_and(|number| Some(number) != nearest)
}

pub fn record(
    block: Entry,
    space: Space,
    numbering: Option<&'static dyn Numbering>,
    caller: usize,
) -> Option<()> {
    let Entry { start, size, site } = block;
    let (end, site) = (start.checked_add(size)?, site.variant(|site| site.space = space)?);
    let numbering = numbering.map(|numbering| (numbering, numbering.number_at(start)));
    // What the new block overlaps was freed out of sight.
    let mut all = allocations();
    let overlapped = all.range(..end).rev().take_while(|(_, old)| old.end > start);
    let overlapped: Vec<_> = overlapped.map(|(&old, _)| old).collect();
    overlapped.iter().for_each(|old| _ = all.remove(old));
    all.insert(start, Allocation { end, numbering });
    drop(all);
    overlapped.into_iter().for_each(|old| _ = forget(old, None));
    freed::revive(start, end);
    heap::record(start, size, site.get(), caller);
    Some(())
}

pub fn free(start: usize, site: SiteId) {
    let numbering = allocations().remove(&start).and_then(|allocation| allocation.numbering);
    // A graph's block has no number, and lives only while the graph runs.
    let is_of_graph = matches!(numbering, Some((_, None)));
    if let Some(block) = forget(start, Some(site)).filter(|_| !is_of_graph) {
        freed::note(Released { block, free: heap::told_free(site), numbering: numbering.map(|it| it.0) });
    }
}

/// For a free that is seen without its site.
pub fn forget_foreign(start: usize) {
    forget(start, None);
}

/// Forgets the blocks of the other devices too, which only leaves them unchecked.
pub fn reset(site: SiteId) {
    let all = std::mem::take(&mut *allocations());
    all.into_keys().for_each(|start| _ = forget(start, Some(site)));
    freed::revive(0, usize::MAX);
    PINNED.remove_within(0, usize::MAX, |entry| PERHAPS_PINNED.insert(entry));
}

pub fn pin(start: usize, size: usize) {
    if start != 0 && start.checked_add(size).is_some() {
        freed::revive(start, start + size);
        PINNED.insert(Entry { start, size, site: SiteId::UNTYPED });
    }
}

pub fn unpin(start: usize) {
    PINNED.remove(start);
    PERHAPS_PINNED.remove(start);
}

/// `block` is the one that holds the address. `None` if nothing is known of it.
pub fn space_of(address: usize, block: Option<&Block>) -> Option<Space> {
    match block.map(Block::space) {
        Some(Space::Host) | None if PINNED.find(address).is_some() => Some(Space::Pinned),
        Some(Space::Host) if PERHAPS_PINNED.find(address).is_some() => None,
        space => space,
    }
}

/// False for a block that an uninstrumented library has freed, which is then forgotten.
pub fn is_current(block: &Block) -> bool {
    let Some(Entry { start, .. }) = heap::find(block.start).filter(|_| block.space() != Space::Host) else {
        return true;
    };
    let recorded = allocations().get(&start).and_then(|allocation| allocation.numbering);
    let is_current = recorded.is_none_or(|(numbering, number)| numbering.number_at(start) == number);
    if !is_current {
        allocations().remove(&start);
        forget(start, None);
    }
    is_current
}

/// Types the last block that this thread has allocated since that time, if it is a vendor's and has this size.
pub fn claim_latest(since: usize, size: usize, site: SiteId, caller: usize) {
    let Some(entry) = heap::latest_since(since).and_then(block_at).filter(|entry| entry.size == size) else {
        return;
    };
    if let Some(site) = site.variant(|site| site.space = entry.site.site().space) {
        site.note_caller(caller);
        heap::retype(entry, site);
    }
}
