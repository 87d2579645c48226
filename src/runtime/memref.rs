//! The blocks of MLIR's memrefs. The elements may start behind the block, at an aligned address, and code
//! that has the memref frees it by either.

use crate::arch::export_with_caller;
use crate::gpu;
use crate::heap::{self, BLOCKS};
use crate::index::Entry;
use crate::site::SiteId;
use typeart_layout::Space;

export_with_caller!(__typeart_record_memref(start: usize, first: usize, size: usize, site: u32), "r8" => record);
extern "C" fn record(start: usize, first: usize, size: usize, site: u32, caller: usize) {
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

#[unsafe(no_mangle)]
extern "C" fn __typeart_forget_memref(first: usize, site: u32) {
    let padded = BLOCKS.find(first).filter(|entry| entry.start + entry.site.site().header as usize == first);
    heap::__typeart_forget(padded.map_or(first, |entry| entry.start), site);
}

export_with_caller!(__typeart_record_device(start: usize, size: usize, site: u32, space: u32), "r8" => record_device);
extern "C" fn record_device(start: usize, size: usize, site: u32, space: u32, caller: usize) {
    if let Some(&space) = Space::ALL.get(space as usize).filter(|_| start != 0 && size != 0) {
        gpu::record(Entry { start, size, site: SiteId::passed(site) }, space, None, caller);
    }
}

#[unsafe(no_mangle)]
extern "C" fn __typeart_forget_device(start: usize, site: u32) {
    gpu::free(start, SiteId::passed(site));
}
