//! A vendor's blocks lie in the heap's index, under a variant of their site that has their space.

use super::vendor::BufferId;
use super::{Call, PitchedPointer};
use crate::arch::{RECENT_BLOCKS, export_with_caller, thread};
use crate::block::Block;
use crate::heap::{self, BLOCKS};
use crate::index::{Entry, Index};
use crate::site::SiteId;
use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use typeart_layout::Space;
use typeart_layout::gpu::Extent;

pub struct Allocation {
    end: usize,
    buffer_id: Option<BufferId>,
}

/// By start. No two overlap.
pub type Allocations = BTreeMap<usize, Allocation>;

/// The host's own memory, while it is registered with a vendor.
static PINNED: Index = Index::new();

pub fn allocations() -> MutexGuard<'static, Allocations> {
    static ALLOCATIONS: Mutex<Allocations> = Mutex::new(BTreeMap::new());
    ALLOCATIONS.lock().unwrap_or_else(PoisonError::into_inner)
}

fn block_at(start: usize) -> Option<Entry> {
    BLOCKS.find(start).filter(|entry| entry.start == start && entry.site.site().space != Space::Host)
}

fn forget(start: usize, site: u32) {
    if block_at(start).is_some() {
        heap::__typeart_forget(start, site);
    }
}

pub(super) fn allocated(
    call: &Call,
    site: SiteId,
    space: Space,
    extent: Extent,
    caller: usize,
) -> Option<()> {
    // SAFETY: `Extent` says what the arguments are, and the call has filled them.
    let (start, pitch, rows) = unsafe {
        match extent {
            Extent::Bytes => (call.behind(0)?, call.argument(1), 1),
            Extent::Rows => (call.behind(0)?, call.behind(1)?, call.argument(3)),
            Extent::Slices => {
                let (block, [_, height, depth]): (PitchedPointer, [usize; 3]) =
                    (call.behind(0)?, call.behind(1)?);
                (block.address, block.pitch, height.checked_mul(depth)?)
            }
        }
    };
    let size = pitch.checked_mul(rows).filter(|&size| size != 0 && start != 0)?;
    // Rows start at multiples of the pitch, which need not be those of the element.
    let is_regular = rows == 1 || pitch.is_multiple_of(site.site().ty.actual().size.max(1));
    let site = if is_regular { site } else { site.as_bytes() };
    record(Entry { start, size, site }, space, call.vendor.buffer_id(start), caller)
}

pub fn record(block: Entry, space: Space, buffer_id: Option<BufferId>, caller: usize) -> Option<()> {
    let Entry { start, size, site } = block;
    let (end, site) = (start.checked_add(size)?, site.variant(|site| site.space = space)?);
    // What the new block overlaps was freed out of sight.
    let mut all = allocations();
    let overlapped = all.range(..end).rev().take_while(|(_, old)| old.end > start);
    let overlapped: Vec<_> = overlapped.map(|(&old, _)| old).collect();
    overlapped.iter().for_each(|old| _ = all.remove(old));
    all.insert(start, Allocation { end, buffer_id });
    drop(all);
    overlapped.into_iter().for_each(|old| forget(old, 0));
    heap::record(start, size, site.get(), caller);
    Some(())
}

pub fn free(start: usize, site: SiteId) {
    allocations().remove(&start);
    forget(start, site.get());
}

/// Forgets the blocks of the other devices too, which only leaves them unchecked.
pub fn reset(site: SiteId) {
    let all = std::mem::take(&mut *allocations());
    all.into_keys().for_each(|start| forget(start, site.get()));
}

pub fn pin(start: usize, size: usize) {
    if start != 0 && start.checked_add(size).is_some() {
        PINNED.insert(Entry { start, size, site: SiteId::UNTYPED });
    }
}

pub fn unpin(start: usize) {
    PINNED.remove(start);
}

/// `block` is the one that holds the address. `None` if nothing is known of it.
pub fn space_of(address: usize, block: Option<&Block>) -> Option<Space> {
    match block.map(Block::space) {
        Some(Space::Host) | None if PINNED.find(address).is_some() => Some(Space::Pinned),
        space => space,
    }
}

/// False for a block that an uninstrumented library has freed, which is then forgotten.
pub fn is_current(block: &Block) -> bool {
    let Some(Entry { start, .. }) = BLOCKS.find(block.start).filter(|_| block.space() != Space::Host) else {
        return true;
    };
    let recorded = allocations().get(&start).and_then(|allocation| allocation.buffer_id);
    let is_current = recorded.is_none_or(|id| id.is_at(start));
    if !is_current {
        allocations().remove(&start);
        forget(start, 0);
    }
    is_current
}

// Types the block of this size, if it is the vendor's and this thread has allocated it since that time.
export_with_caller!(__typeart_gpu_claim(since: u64, size: usize, site: u32), "rcx" => claim);
extern "C" fn claim(since: u64, size: usize, site: u32, caller: usize) {
    let thread = thread();
    let Some(latest) = (since..thread.clock.get()).next_back() else { return };
    let entry = block_at(thread.recent[latest as usize % RECENT_BLOCKS].get());
    let Some(entry) = entry.filter(|entry| entry.size == size) else { return };
    if let Some(site) = SiteId::passed(site).variant(|site| site.space = entry.site.site().space) {
        site.note_caller(caller);
        BLOCKS.replace(entry, Entry { site, ..entry });
    }
}
