//! Ranges that the program or a declared pool allocator registers. They lie over the other records, so they
//! may be inside a tracked block, and they go when that block goes.

use crate::index::{Entry, Index};
use crate::memory::{Block, find_allocation, heap, stack};
use crate::model::{Site, SiteId};
use crate::sys::log;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use typeart_layout::Purpose;

static RANGES: Index = Index::new();
static IN_USE: AtomicBool = AtomicBool::new(false);

#[inline(always)]
pub fn are_in_use() -> bool {
    IN_USE.load(Relaxed)
}

/// Replaces the ranges that the new one overlaps.
pub fn insert(mut entry: Entry) {
    if entry.start.checked_add(entry.size).is_none() {
        return;
    }
    if !IN_USE.load(Relaxed) {
        heap::watch_all();
        IN_USE.store(true, Relaxed);
    }
    if let Some(overlapped) = RANGES.find(entry.start) {
        RANGES.remove(overlapped.start);
    }
    clear(entry.start, entry.end());
    match find_allocation(entry.start) {
        Some(outer) if Block::of(outer).is_on_heap() => {
            let Some(site) = outer.site.variant(|site| site.has_ranges = true) else { return };
            heap::retype(outer, site);
            let Some(site) = entry.site.variant(|own| own.space = site.site().space) else { return };
            entry.site = site;
        }
        Some(outer) if outer.site.site().origin.purpose == Purpose::Stack => {
            let Some(site) = entry.site.variant(|site| site.parent = Some(outer.site)) else { return };
            entry.site = site;
        }
        _ => {}
    }
    if log::is_tracing() {
        Block::of(entry).trace("register");
    }
    RANGES.insert(entry);
}

pub fn record_pooled(start: usize, size: usize, site: u32, caller: usize) {
    if start == 0 {
        return;
    }
    // Between its ranges, a pool's memory has no type.
    if let Some(pool) = find_allocation(start) {
        if !Block::of(pool).is_on_heap() {
            pool.site.mark_reused();
        } else if !pool.site.site().ty.is_raw_storage() {
            heap::untype(pool);
        }
    }
    let site = SiteId::passed(site);
    site.note_caller(caller);
    heap::note_recent(start);
    insert(Entry { start, size, site });
}

pub fn retype(range: Entry, site: SiteId) {
    let Site { parent, space, .. } = *range.site.site();
    RANGES.insert(Entry {
        site: site.variant(|site| (site.parent, site.space) = (parent, space)).unwrap_or(SiteId::UNTYPED),
        ..range
    });
}

/// Unlike a free, this leaves alone a heap block that starts at the same address.
pub fn forget_pooled(start: usize, site: u32) {
    if let Some(range) = remove(start) {
        heap::announce_free(range, SiteId::from_low_bits(site.into()));
    }
}

pub fn remove(start: usize) -> Option<Entry> {
    IN_USE.load(Relaxed).then(|| RANGES.remove(start))?
}

pub fn clear(start: usize, end: usize) {
    if IN_USE.load(Relaxed) {
        RANGES.remove_within(start, end, |_| {});
    }
}

#[inline(always)]
pub fn find(address: usize) -> Option<Entry> {
    IN_USE.load(Relaxed).then(|| find_live(address))?
}

#[inline(never)]
fn find_live(address: usize) -> Option<Entry> {
    let range = RANGES.find(address)?;
    // Returning from a function tells the runtime nothing, so a range in a local is checked when asked for.
    let parent = range.site.site().parent;
    (parent.is_none() || parent == stack::find(range.start).map(|local| local.site)).then_some(range)
}
