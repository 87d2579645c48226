//! The elements of a `Kokkos::View`. They lie behind a header in a block of their own, and have a label.

use super::claim::type_part;
use super::records::{find, record};
use crate::index::Entry;
use crate::model::{SiteId, label};
use crate::sys::allocator::is_separated;

/// Kokkos rounds a block's size up to a multiple of this.
const ROUNDING: usize = 8;
/// The larger one is that of builds for AMD's devices.
const HEADERS: [usize; 2] = [128, 256];

/// The start and the size of each block that Kokkos may have allocated for these elements.
fn possible_blocks(elements: usize, size: usize) -> impl Iterator<Item = (usize, usize)> {
    let block = move |header| {
        Some((elements.checked_sub(header)?, header + size.checked_next_multiple_of(ROUNDING)?))
    };
    HEADERS.into_iter().filter_map(block)
}

/// Records the block if a plain build of Kokkos has it from glibc, and so will free it in sight.
fn record_from_glibc(elements: usize, size: usize, site: SiteId, caller: usize) -> Option<Entry> {
    let (start, size) = possible_blocks(elements, size).find(|&(start, size)| is_separated(start, size))?;
    record(start, size, site.as_bytes().get(), caller);
    find(start)
}

/// A View in part of a block, as from a memory space with a pool, stays as it is.
pub fn record_view(elements: usize, size: usize, site: SiteId, text: &[u8], caller: usize) -> Option<()> {
    let known = find(elements.checked_sub(1)?);
    let entry = known.or_else(|| record_from_glibc(elements, size, site, caller))?;
    possible_blocks(elements, size).find(|&block| block == (entry.start, entry.size))?;
    let labelled = site.variant(|site| site.label = label::intern(text)).unwrap_or(site);
    type_part(entry, elements, size, labelled, caller);
    Some(())
}
