//! The arrays that a library's headers announce. A plain build of the library has allocated their blocks unseen, but
//! NVIDIA's driver can tell where those lie.

use super::driver::Driver;
use crate::index::Entry;
use crate::memory::{Block, device, find_allocation, heap, ranges};
use crate::model::SiteId;
use crate::sys::KeepErrno;
use std::ffi::CStr;

/// Makes sure that the record around the address is that of the block which is there now, if that is a device's.
fn learn_block(address: usize, site: SiteId, caller: usize) -> Option<()> {
    if find_allocation(address).is_some_and(|entry| device::is_current(&Block::of(entry))) {
        return None;
    }
    let driver = Driver::loaded()?;
    let (start, size, space) = driver.block_at(address)?;
    device::record(Entry { start, size, site: site.as_bytes() }, space, Some(driver), caller)
}

/// See `entry::RECORD_PIECE`.
pub fn record_piece(start: usize, size: usize, site: u32, caller: usize) {
    let _errno = KeepErrno::new();
    if start != 0 && size != 0 {
        learn_block(start, SiteId::passed(site), caller);
        if find_allocation(start).is_some_and(|block| size <= block.end() - start) {
            ranges::record_pooled(start, size, site, caller);
        }
    }
}

/// See `entry::RECORD_VIEW`.
///
/// # Safety
/// `label` must be a C string.
pub unsafe fn record_view(elements: usize, size: usize, site: u32, label: usize, caller: usize) {
    let (_errno, site) = (KeepErrno::new(), SiteId::passed(site));
    if let Some(header) = elements.checked_sub(1) {
        learn_block(header, site, caller);
        // SAFETY: the caller's promise.
        heap::record_view(
            elements,
            size,
            site,
            unsafe { CStr::from_ptr(label as *const _) }.to_bytes(),
            caller,
        );
    }
}
