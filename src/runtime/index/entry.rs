//! A block as the index knows it.

use super::site_id::SiteId;

/// A small block starts at a multiple of this, and is smaller than [`SMALL_LIMIT`].
pub const SMALL_GRANULE: usize = 16;
pub const SMALL_LIMIT: usize = 512;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Entry {
    pub start: usize,
    pub size: usize,
    pub site: SiteId,
}

impl Entry {
    pub fn end(&self) -> usize {
        self.start + self.size
    }

    /// An empty block holds its own address.
    pub fn holds(&self, address: usize) -> bool {
        address.wrapping_sub(self.start) < self.size.max(1)
    }

    /// Such a block is found ahead of all others.
    #[inline(always)]
    pub fn is_small(&self) -> bool {
        self.size < SMALL_LIMIT && self.start.is_multiple_of(SMALL_GRANULE)
    }
}
