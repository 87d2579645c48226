//! The index of heap blocks, and every way in which it changes.

use super::arena;
use super::clock::note_recent;
use super::observers::{announce_free, is_watched};
use crate::index::{Entry, Index, Small};
use crate::memory::{Block, ranges, thread};
use crate::model::SiteId;
use crate::sys::log;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

static BLOCKS: Index = Index::new();

/// For each of the first sites: whether it is *routine*, which means that its return address is known and nothing is
/// traced. Only the index needs to hear of such a site's blocks.
static ROUTINE: [AtomicBool; 1 << 20] = [const { AtomicBool::new(false) }; _];

/// See [`Index::expect_spacing`].
pub fn expect_spacing(is_spaced: bool) {
    BLOCKS.expect_spacing(is_spaced);
}

/// The block that holds the address.
#[inline]
pub fn find(address: usize) -> Option<Entry> {
    BLOCKS.find(address)
}

/// See [`Index::find_inline`].
#[inline(always)]
pub fn find_inline(address: usize) -> Option<Entry> {
    BLOCKS.find_inline(address)
}

#[inline(always)]
pub fn find_small(address: usize) -> Option<Entry> {
    BLOCKS.find_small(address)
}

/// See [`Index::find_small_without_call`].
#[inline(always)]
pub fn find_small_without_call(address: usize) -> Option<Entry> {
    BLOCKS.find_small_without_call(address)
}

pub fn starting_at(start: usize) -> Option<Entry> {
    find(start).filter(|entry| entry.start == start)
}

/// A small block, found by one load.
pub struct SmallRecord(Small<'static>);

impl SmallRecord {
    #[inline(always)]
    pub fn at(start: usize) -> Option<Self> {
        BLOCKS.small(start).map(Self)
    }

    #[inline(always)]
    pub fn entry(&self) -> Entry {
        self.0.entry
    }

    /// The usual case of [`retype`], for a routine site.
    #[inline(always)]
    pub fn retype(self, site: SiteId) {
        self.0.change_site(site);
    }
}

#[inline(always)]
pub fn routine_site(id: u32) -> Option<SiteId> {
    ROUTINE.get(id as usize)?.load(Relaxed).then(|| SiteId::from_low_bits(id.into()))?
}

/// Gives a site its return address, which makes it routine.
#[inline]
pub fn note_caller(site: SiteId, caller: usize) {
    if routine_site(site.get()).is_none() {
        site.note_caller(caller);
        ROUTINE.get(site.get() as usize).inspect(|routine| routine.store(!log::is_tracing(), Relaxed));
    }
}

#[inline]
pub fn trace(event: &str, entry: Entry) {
    if log::is_tracing() {
        Block::of(entry).trace(event);
    }
}

/// Records a block that this thread has just allocated, unless `start` is null.
#[inline(always)]
pub fn record(start: usize, size: usize, site: u32, caller: usize) {
    /// Apart, so that the usual case saves no registers.
    #[inline(never)]
    extern "C" fn record_any(start: usize, size: usize, site: u32, caller: usize) {
        if start != 0 {
            let entry = Entry { start, size, site: SiteId::passed(site) };
            note_caller(entry.site, caller);
            trace("record", entry);
            note_recent(start);
            BLOCKS.insert(entry);
        }
    }
    match routine_site(site) {
        Some(site) if start != 0 && BLOCKS.insert_small(Entry { start, size, site }) => note_recent(start),
        _ => record_any(start, size, site, caller),
    }
}

/// Records a block without advancing the clock, so that no caller takes it for the result of a wrapper.
pub fn record_unclaimed(entry: Entry) {
    BLOCKS.insert(entry);
}

/// Returns whether the record was still `old`.
pub fn retype(old: Entry, site: SiteId) -> bool {
    let is_done = site == old.site || BLOCKS.change_site(old, site);
    if is_done && site != old.site {
        trace("retype", Entry { site, ..old });
    }
    is_done
}

/// Makes the whole block bytes.
pub fn untype(old: Entry) {
    trace("reused", old);
    BLOCKS.change_site(old, old.site.as_bytes());
}

/// Gives a new block the site that it would have had, if the optimiser had not merged its allocation with others.
pub fn retag(start: usize, site: u32, caller: usize) {
    if let Some(entry) = starting_at(start) {
        SiteId::passed(site).note_caller(caller);
        retype(entry, SiteId::passed(site));
    }
}

/// Forgets the block or the range that starts at `start`, and returns the block.
#[inline(always)]
pub fn forget(start: usize, freed_at: Option<SiteId>) -> Option<Entry> {
    #[cold]
    fn forget_watched(start: usize, freed_at: Option<SiteId>) -> Option<Entry> {
        let (entry, range) = (BLOCKS.remove(start), ranges::remove(start));
        arena::release(start, freed_at);
        entry.or(range).inspect(|&freed| announce_free(freed, freed_at));
        entry
    }
    match start {
        0 => None,
        _ if is_watched(start) => forget_watched(start, freed_at),
        _ => BLOCKS.remove(start),
    }
}

/// The usual case of [`forget`], which makes no call. False if this is not it.
#[inline(always)]
pub fn forget_small(start: usize) -> bool {
    !is_watched(start) && BLOCKS.discard_small(start)
}

/// For a free that is seen without its site.
#[inline(always)]
pub fn forget_foreign(start: usize) {
    if start != thread().releasing.get() {
        forget(start, None);
    }
}

/// Forgets a block that lives on, as a stack or an arena. No observer hears of it.
pub fn forget_quietly(start: usize) {
    BLOCKS.remove(start);
}

/// Forgets every block that starts in `start..end`, as far as it lies in there.
pub fn forget_within(start: usize, end: usize, freed_at: Option<SiteId>) {
    BLOCKS.remove_within(start, end, |entry| {
        announce_free(Entry { size: entry.size.min(end - entry.start), ..entry }, freed_at)
    });
}
