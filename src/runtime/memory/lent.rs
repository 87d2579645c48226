//! The typed pointers that this thread has passed as `void*` to the functions that it is still inside. They let a check in
//! a wrapper such as `share(void* buffer, ...)` see the pointer that the wrapper's caller had.

use super::heap;
use super::stack::{attached_notes, notes};
use crate::model::SiteId;
use std::cell::Cell;
use std::sync::atomic::{Ordering::SeqCst, compiler_fence};

/// A wrapper with more buffers than this keeps the witnesses of its last ones.
const LOANS: usize = 8;

/// The latest comes first. An entry with no site is empty.
pub struct Lent {
    addresses: [Cell<usize>; LOANS],
    sites: [Cell<Option<SiteId>>; LOANS],
    /// The heap's clock when each began.
    times: [Cell<usize>; LOANS],
    /// False only if all entries are empty. Code in a busy place ends a loan whether or not one has begun.
    may_have_any: Cell<bool>,
}

pub fn begin(address: usize, site: SiteId) {
    let Some(Lent { addresses, sites, times, may_have_any }) = attached_notes().map(|notes| &notes.lent)
    else {
        return;
    };
    let free = sites.iter().position(|site| site.get().is_none()).unwrap_or(LOANS - 1);
    for index in (0..=free).rev() {
        // A signal handler must never find an address with another's site.
        sites[index].set(None);
        compiler_fence(SeqCst);
        let earlier = index.checked_sub(1);
        addresses[index].set(earlier.map_or(address, |earlier| addresses[earlier].get()));
        times[index].set(earlier.map_or_else(heap::clock, |earlier| times[earlier].get()));
        compiler_fence(SeqCst);
        sites[index].set(earlier.map_or(Some(site), |earlier| sites[earlier].get()));
    }
    compiler_fence(SeqCst);
    may_have_any.set(true);
}

#[inline(always)]
fn open_loans() -> Option<&'static Lent> {
    notes().map(|notes| &notes.lent).filter(|lent| lent.may_have_any.get())
}

/// Ends the loans of this address, or all if it is null.
#[inline]
pub fn end(address: usize) {
    let Some(Lent { addresses, sites, may_have_any, .. }) = open_loans() else { return };
    for (lent, site) in addresses.iter().zip(sites) {
        if address == 0 || lent.get() == address {
            site.set(None);
        }
    }
    may_have_any.set(sites.iter().any(|site| site.get().is_some()));
}

impl Lent {
    /// The site of an entry for this address, unless the function has since reallocated that or got a new block there.
    #[inline(always)]
    fn site_at(&self, index: usize, address: usize) -> Option<SiteId> {
        let is_it =
            self.addresses[index].get() == address && !heap::recorded_since(address, self.times[index].get());
        self.sites[index].get().filter(|_| is_it)
    }
}

/// The site of the latest loan of this address.
#[inline(always)]
pub fn site_of(address: usize) -> Option<SiteId> {
    let lent = open_loans()?;
    (0..LOANS).find_map(|index| lent.site_at(index, address))
}

/// The same for a check of the buffer at `address`. Every site with a loan has now led to a check, and is never muted.
#[inline(always)]
pub fn witness(address: usize) -> Option<SiteId> {
    let sites = open_loans()?.sites.iter().filter_map(Cell::get);
    sites.inspect(|site| site.keep_hearing()).last().and_then(|_| site_of(address))
}
