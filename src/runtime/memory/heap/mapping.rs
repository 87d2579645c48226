//! Blocks from `mmap`, which may be unmapped or replaced in part.

use super::arena;
use super::records::{find, forget_quietly, forget_within, record_new, record_unclaimed};
use crate::index::Entry;
use crate::memory::ranges;
use crate::model::SiteId;
use crate::sys::PAGE;
use crate::sys::allocator::{Releases, is_hidden};

pub fn record_mapping(start: usize, size: usize, site: u32, caller: usize) {
    if start != libc::MAP_FAILED.addr() {
        unmap(start, size);
        if start != 0 && !is_hidden(Releases::Unmap) {
            record_new(Entry { start, size, site: SiteId::passed(site) }, caller, true);
        }
    }
}

/// Forgets the pages of a range. What a mapping has before them keeps its type; what follows is bytes.
pub fn unmap(start: usize, size: usize) {
    if size == 0 || !start.is_multiple_of(PAGE) {
        return;
    }
    arena::release(start, None);
    let end = start.saturating_add(size.checked_next_multiple_of(PAGE).unwrap_or(size));
    let last = find(end).filter(|entry| entry.start < end);
    if let Some(first) = find(start).filter(|entry| entry.start < start) {
        let site = first.site.variant(|site| site.margins.after = 0).unwrap_or(first.site);
        forget_quietly(first.start);
        record_unclaimed(Entry { start: first.start, size: start - first.start, site });
    }
    forget_within(start, end, None);
    ranges::clear(start, end);
    if let Some(last) = last {
        record_unclaimed(Entry { start: end, size: last.end() - end, site: last.site.as_bytes() });
    }
}
