//! The blocks of MLIR's memrefs. The elements may start behind the block, at an aligned address, and code
//! that has the memref frees it by either.

use super::heap;
use crate::model::SiteId;

pub fn record(start: usize, first: usize, size: usize, site: u32, caller: usize) {
    let padding = first.wrapping_sub(start);
    let padded = || {
        let header = padding.try_into().ok()?;
        Some(SiteId::passed(site).variant(|site| site.header = header)?.get())
    };
    let site = if padding == 0 { Some(site) } else { padded() };
    if let Some((site, size)) = site.zip(size.checked_add(padding)) {
        heap::record(start, size, site, caller);
    }
}

pub fn forget(first: usize, site: u32) {
    let padded = heap::find(first).filter(|entry| entry.start + entry.site.site().header as usize == first);
    heap::forget(padded.map_or(first, |entry| entry.start), SiteId::from_low_bits(site.into()));
}
