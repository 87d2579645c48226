//! Reallocation. The old block is forgotten before the call, since its slot may be another thread's by the time that
//! the call returns, and is recorded again if the call has failed.

use super::records::{forget, record, record_unclaimed};
use crate::index::Entry;
use crate::model::SiteId;
use typeart_layout::Shape;

/// The record of a block during its reallocation, if it had one.
#[derive(Clone, Copy)]
pub struct Held(pub Option<Entry>);

impl Held {
    #[inline(always)]
    pub fn take(start: usize, site: Option<SiteId>) -> Self {
        Self(forget(start, site))
    }

    /// A null result for size 0 is no failure: the call has freed the block.
    #[inline(always)]
    pub fn restore_if_failed(self, result: usize, size: usize) {
        if let Some(entry) = self.0.filter(|_| result == 0 && size != 0) {
            record_unclaimed(entry);
        }
    }

    /// A reallocation whose site names no type keeps the old one along with the contents, as weak evidence.
    #[inline(always)]
    pub fn record_result(self, start: usize, size: usize, site: u32, caller: usize) {
        let Some(held) = self.0.map(|entry| entry.site).filter(|held| held.get() != site) else {
            return record(start, size, site, caller);
        };
        let (old, new) = (held.site(), SiteId::passed(site));
        let fills = old.shape == Shape::Flexible || size.is_multiple_of(old.ty.size.max(1));
        let inherits = new.site().ty.is_bytes() && !old.ty.is_bytes() && old.fills_block() && fills;
        record(start, size, inherits.then(|| new.with_type_of(held)).flatten().unwrap_or(new).get(), caller);
    }
}

/// The three steps in one.
#[inline(always)]
pub fn resize(start: usize, size: usize, site: u32, caller: usize, resize: impl FnOnce() -> usize) -> usize {
    let held = Held::take(start, SiteId::from_low_bits(site.into()));
    let result = resize();
    held.restore_if_failed(result, size);
    held.record_result(result, size, site, caller);
    result
}

/// For a reallocation that is seen without its site. What the new block holds is not known.
pub fn resize_foreign(start: usize, size: usize, resize: impl FnOnce() -> usize) -> usize {
    let held = Held::take(start, None);
    let result = resize();
    held.restore_if_failed(result, size);
    result
}
