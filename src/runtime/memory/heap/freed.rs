//! What a thread has freed lately, so that a check can name the free of a dangling buffer.
//!
//! Plain code may allocate such memory again unseen. So an entry here only says where to look, and the allocator must
//! confirm that the memory is free now.

use crate::index::{Entry, SMALL_LIMIT};
use crate::memory::device;
use crate::memory::stack::{freeing_call_word, notes};
use crate::model::SiteId;
use crate::sys::allocator::is_free;
use std::cell::Cell;

const GRANULE: usize = 16;
const SMALL_FREES: usize = 1 << 9;
const LARGE_FREES: usize = 1 << 5;

/// They start as zeros.
pub struct Frees {
    /// By a small block's granule: the [`mark`] of its start, and the site of its free. Each free pays for storing one.
    small: [Cell<usize>; SMALL_FREES],
    /// The start, the size, and the sites of the block and of the free.
    large: [Cell<(usize, usize, u32, u32)>; LARGE_FREES],
    next_large: Cell<usize>,
}

#[derive(Clone, Copy)]
pub struct Freed {
    /// A small block is freed without a look at its record.
    pub entry: Option<Entry>,
    pub site: SiteId,
}

/// A container's free is at one place for the whole program, so the user's call into it says more.
#[inline(always)]
fn told(site: u32, freeing_call: u32) -> u32 {
    if freeing_call == 0 { site } else { freeing_call }
}

/// The site by which a report tells the free that this thread is making.
pub fn told_free(site: SiteId) -> SiteId {
    notes().map_or(site, |_| SiteId::passed(told(site.get(), freeing_call_word())))
}

/// The bits of a start that its position in [`Frees::small`] does not give, above room for a site.
#[inline(always)]
fn mark(start: usize) -> usize {
    (start / GRANULE / SMALL_FREES) << SiteId::BITS
}

#[inline(always)]
pub fn note_small(start: usize, site: u32) {
    if let Some(notes) = notes() {
        notes.frees.small[start / GRANULE % SMALL_FREES]
            .set(mark(start) | told(site, freeing_call_word()) as usize);
    }
}

#[inline]
pub fn note(entry: Entry, site: SiteId) {
    if let Some(Frees { large, next_large, .. }) = notes().map(|notes| &notes.frees) {
        let index = next_large.replace(next_large.get().wrapping_add(1));
        large[index % LARGE_FREES].set((
            entry.start,
            entry.size,
            entry.site.get(),
            told(site.get(), freeing_call_word()),
        ));
    }
}

/// For an address that no record has: the free of its block, if that was this thread's or a device's, and the memory is
/// still free.
pub fn freed_at(address: usize) -> Option<Freed> {
    device::freed_at(address).or_else(|| freed_on_host(address))
}

fn freed_on_host(address: usize) -> Option<Freed> {
    let Frees { small, large, next_large } = &notes()?.frees;
    let latest_first = (1..=LARGE_FREES).map(|age| &large[next_large.get().wrapping_sub(age) % LARGE_FREES]);
    for slot in latest_first.filter(|slot| address.wrapping_sub(slot.get().0) < slot.get().1) {
        let (start, size, block, free) = slot.get();
        if is_free(start, address) {
            return Some(Freed {
                entry: Some(Entry { start, size, site: SiteId::passed(block) }),
                site: SiteId::passed(free),
            });
        }
        slot.take();
    }
    let mut granules = (address.saturating_sub(SMALL_LIMIT) / GRANULE..=address / GRANULE).rev();
    let slot = |granule: usize| &small[granule % SMALL_FREES];
    let granule = granules.find(|&it| (slot(it).get() ^ mark(it * GRANULE)) >> SiteId::BITS == 0)?;
    let site =
        SiteId::from_low_bits(slot(granule).get() as u64).filter(|_| is_free(granule * GRANULE, address));
    if site.is_none() {
        slot(granule).take();
    }
    Some(Freed { entry: None, site: site? })
}
