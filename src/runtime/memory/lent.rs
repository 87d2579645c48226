//! The typed pointers that this thread has passed as `void*` to the functions that it is still inside. They let a check in
//! a wrapper such as `share(void* buffer, ...)` see the pointer that the wrapper's caller had.

use super::stack::{attached_notes, notes};
use crate::model::SiteId;
use std::cell::Cell;

/// A wrapper with more buffers than this keeps the witnesses of its last ones.
const LOANS: usize = 8;

/// The latest comes first. An entry with no site is empty.
pub struct Lent {
    addresses: [Cell<usize>; LOANS],
    sites: [Cell<Option<SiteId>>; LOANS],
}

pub fn begin(address: usize, site: SiteId) {
    let Some(Lent { addresses, sites }) = attached_notes().map(|notes| &notes.lent) else { return };
    let free = sites.iter().position(|site| site.get().is_none()).unwrap_or(LOANS - 1);
    for index in (0..=free).rev() {
        // A signal handler must never find an address with another's site.
        sites[index].set(None);
        std::sync::atomic::compiler_fence(std::sync::atomic::Ordering::SeqCst);
        let earlier = index.checked_sub(1);
        addresses[index].set(earlier.map_or(address, |earlier| addresses[earlier].get()));
        std::sync::atomic::compiler_fence(std::sync::atomic::Ordering::SeqCst);
        sites[index].set(earlier.map_or(Some(site), |earlier| sites[earlier].get()));
    }
}

/// Ends the loans of this address, or all if it is null.
pub fn end(address: usize) {
    let Some(Lent { addresses, sites }) = notes().map(|notes| &notes.lent) else { return };
    for (lent, site) in addresses.iter().zip(sites) {
        if address == 0 || lent.get() == address {
            site.set(None);
        }
    }
}

#[inline(always)]
fn loans() -> impl Iterator<Item = (usize, SiteId)> {
    let entries = notes().into_iter().flat_map(|notes| notes.lent.addresses.iter().zip(&notes.lent.sites));
    entries.filter_map(|(lent, site)| Some((lent.get(), site.get()?)))
}

/// The site of the latest loan of this address.
pub fn site_of(address: usize) -> Option<SiteId> {
    loans().find(|&(lent, _)| lent == address).map(|(_, site)| site)
}

/// For a check of the buffer at `address`: the site that has lent just that. Every site with a loan has now led to a
/// check, and is never muted.
#[inline(always)]
pub fn witness(address: usize) -> Option<SiteId> {
    loans()
        .inspect(|(_, site)| site.keep_hearing())
        .fold(None, |found, (lent, site)| found.or((lent == address).then_some(site)))
}
