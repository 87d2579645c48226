//! The typed pointers that have lately been stored as `void*`. A site that does so is muted once it has long told the
//! runtime nothing. That must not happen to one whose pointers go on to checks, as in `message.data = values`: its next
//! pointer may be the only evidence that a work array holds another type.

use crate::model::SiteId;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// Each has the low bits of an address above a site.
static RECENT: [AtomicU64; 1 << 10] = [const { AtomicU64::new(0) }; _];

#[inline(always)]
fn slot(address: usize) -> &'static AtomicU64 {
    &RECENT[(address >> 3 ^ address >> 13) % RECENT.len()]
}

#[inline]
pub fn note(address: usize, site: SiteId) {
    slot(address).store((address as u64) << SiteId::BITS | u64::from(site.get()), Relaxed);
}

/// A check has been given this address with no witness.
#[inline(always)]
pub fn reaches_check(address: usize) {
    let word = slot(address).load(Relaxed);
    if (word ^ (address as u64) << SiteId::BITS) >> SiteId::BITS == 0 {
        SiteId::from_low_bits(word).inspect(|site| site.keep_hearing());
    }
}
