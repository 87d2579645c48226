//! The index of heap blocks, and every way in which it changes.

use super::clock::note_recent;
use super::observers::{announce_free, is_watched};
use super::{arena, freed};
use crate::index::{Entry, Index, Marks, Small};
use crate::memory::{Block, ranges, thread};
use crate::model::SiteId;
use crate::sys::allocator::hides_frees;
use crate::sys::log;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use typeart_layout::Space;

static BLOCKS: Index = Index::new();

/// The starts of the records that may outlive their memory: those of mappings, which a bare system call can end, and
/// all under another allocator than glibc's, which may have ways to free that nobody has listed.
static DOUBTFUL: Marks = Marks::new();
static HAS_DOUBTFUL: AtomicBool = AtomicBool::new(false);

/// Set once a record has gone that no observer has heard of.
static HAS_UNHEARD: AtomicBool = AtomicBool::new(false);

/// For each of the first sites: whether it is *routine*, which means that its return address is known, nothing is
/// traced and frees are seen. Only the index needs to hear of such a site's blocks.
static ROUTINE: [AtomicBool; 1 << 20] = [const { AtomicBool::new(false) }; _];

/// See `SmallBlocks::expect_spacing`.
pub fn expect_spacing(is_spaced: bool) {
    BLOCKS.small.expect_spacing(is_spaced);
}

/// The block that holds the address.
#[inline]
pub fn find(address: usize) -> Option<Entry> {
    BLOCKS.find(address)
}

/// See [`Index::find_large`].
#[inline(always)]
pub fn find_large(address: usize) -> Option<Entry> {
    BLOCKS.find_large(address)
}

#[inline(always)]
pub fn find_in_tier(address: usize, tier: usize) -> Option<Entry> {
    BLOCKS.find_in_tier(address, tier)
}

#[inline(always)]
pub fn find_small(address: usize) -> Option<Entry> {
    BLOCKS.small.find(address)
}

/// See `SmallBlocks::find_without_call`.
#[inline(always)]
pub fn find_small_without_call(address: usize) -> Option<Entry> {
    BLOCKS.small.find_without_call(address)
}

pub fn starting_at(start: usize) -> Option<Entry> {
    find(start).filter(|entry| entry.start == start)
}

/// A small block, found without a scan.
pub struct SmallRecord(Small);

impl SmallRecord {
    #[inline(always)]
    pub fn at(start: usize) -> Option<Self> {
        BLOCKS.small.at(start).map(Self)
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
    // SAFETY: only a site's id becomes routine, and that is not 0.
    ROUTINE
        .get(id as usize)?
        .load(Relaxed)
        .then(|| unsafe { SiteId::from_low_bits(id.into()).unwrap_unchecked() })
}

/// Gives a site its return address, which makes it routine.
#[inline]
pub fn note_caller(site: SiteId, caller: usize) {
    if routine_site(site.get()).is_none() {
        site.note_caller(caller);
        let is_routine = !log::is_tracing() && !hides_frees();
        ROUTINE.get(site.get() as usize).inspect(|routine| routine.store(is_routine, Relaxed));
    }
}

/// Sends every later block through the tests of the slow path.
pub fn end_routine() {
    ROUTINE.iter().filter(|routine| routine.load(Relaxed)).for_each(|routine| routine.store(false, Relaxed));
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
        let entry = Entry { start, size, site: SiteId::passed(site) };
        if start != 0 && !(hides_frees() && is_on_host(&entry)) {
            record_new(entry, caller, !BLOCKS.small.is_spaced());
        }
    }
    /// The usual case under another allocator than glibc's.
    #[inline(never)]
    extern "C" fn record_packed(start: usize, size: usize, site: u32, caller: usize) {
        if !BLOCKS.small.is_spaced()
            && DOUBTFUL.has(start)
            && BLOCKS.small.insert_packed(Entry { start, size, site: SiteId::passed(site) })
        {
            note_recent(start);
        } else {
            record_any(start, size, site, caller);
        }
    }
    record_usual_or(start, size, site, || match routine_site(site) {
        Some(_) => record_packed(start, size, site, caller),
        None => record_any(start, size, site, caller),
    });
}

/// The usual case of [`record`], which needs no return address, or else `other`. Either ends with a jump.
#[inline(always)]
pub fn record_usual_or(start: usize, size: usize, site: u32, other: impl FnOnce()) {
    match routine_site(site) {
        Some(site) if start != 0 && BLOCKS.small.insert_spaced(Entry { start, size, site }) => {
            note_recent(start)
        }
        _ => other(),
    }
}

#[inline(always)]
pub fn record_new(entry: Entry, caller: usize, is_doubtful: bool) {
    note_caller(entry.site, caller);
    trace("record", entry);
    note_recent(entry.start);
    insert(entry, is_doubtful);
}

/// Records a block without advancing the clock, so that no caller takes it for the result of a wrapper.
pub fn record_unclaimed(entry: Entry) {
    insert(entry, true);
}

#[inline(always)]
fn insert(entry: Entry, is_doubtful: bool) {
    if HAS_DOUBTFUL.load(Relaxed) {
        evict(entry);
    } else if is_doubtful {
        HAS_DOUBTFUL.store(true, Relaxed);
    }
    if !is_doubtful || DOUBTFUL.mark(entry.start).is_some() {
        BLOCKS.insert(entry);
    }
}

/// `device` finds out by itself which of a vendor's blocks are stale.
fn is_on_host(entry: &Entry) -> bool {
    entry.site.site().space == Space::Host
}

/// Whether a watched block lives for as long as its observer has heard nothing.
#[inline(always)]
pub fn are_frees_all_heard() -> bool {
    !HAS_UNHEARD.load(Relaxed) && !ranges::are_in_use()
}

fn drop_ranges(stale: Entry) {
    HAS_UNHEARD.store(true, Relaxed);
    if stale.site.site().has_ranges {
        ranges::clear(stale.start, stale.end());
    }
}

/// Removes the stale records that a lookup would find in the place of a new block's.
#[inline(never)]
fn evict(new: Entry) {
    let end = new.start.saturating_add(new.size);
    if new.is_small() {
        return BLOCKS.small.remove_chosen(new.start, end, is_on_host, drop_ranges);
    }
    if !BLOCKS.small.is_spaced()
        && let Some(stale) = BLOCKS.find_ahead_of(new).filter(is_on_host)
    {
        BLOCKS.remove(stale.start);
        drop_ranges(stale);
    }
    DOUBTFUL.take(new.start, end, |start, end| BLOCKS.remove_chosen(start, end, is_on_host, drop_ranges));
}

/// Makes a block's bounds `size` bytes, which its allocator has just said that it has. The count stays.
pub fn set_bounds(start: usize, size: usize) {
    let Some(old) = starting_at(start).filter(|old| old.size != size && is_on_host(old)) else { return };
    let elements_end = old.size.saturating_sub(old.site.site().margins.after as usize);
    let after = size.checked_sub(elements_end).and_then(|after| u32::try_from(after).ok());
    BLOCKS.remove(start);
    if let Some(site) = after.and_then(|after| old.site.variant(|site| site.margins.after = after)) {
        trace("bounds", Entry { start, size, site });
        insert(Entry { start, size, site }, !BLOCKS.small.is_spaced());
    }
}

/// Forgets the host's blocks that `choose` takes. They live on, so no observer hears of it.
pub fn forget_all(choose: impl Fn(&Entry) -> bool) {
    BLOCKS.remove_chosen(0, usize::MAX, |entry| is_on_host(entry) && choose(entry), drop_ranges);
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
    let entry = match start {
        0 => None,
        _ if is_watched(start) => forget_watched(start, freed_at),
        _ => BLOCKS.remove(start),
    }?;
    if let Some(site) = freed_at.filter(|_| is_on_host(&entry)) {
        freed::note(entry, site);
    }
    Some(entry)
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
    HAS_UNHEARD.store(true, Relaxed);
    BLOCKS.remove(start);
}

/// Forgets every block that starts in `start..end`, as far as it lies in there.
pub fn forget_within(start: usize, end: usize, freed_at: Option<SiteId>) {
    BLOCKS.remove_within(start, end, |entry| {
        announce_free(Entry { size: entry.size.min(end - entry.start), ..entry }, freed_at)
    });
}
