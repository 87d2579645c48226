//! Tells checks of the frees that they care about, at no cost to other frees.
//!
//! A check registers an [`Observer`] once, and [`watch`]es a block for as long as it depends on it. Watches are counted
//! in a small filter by the block's start. A free whose counter is 0 takes the fast path, and any other is announced to
//! every observer. So an observer must expect to hear of blocks that it has not asked for.

use super::records::trace;
use crate::index::Entry;
use crate::memory::{Block, ranges};
use crate::model::SiteId;
use crate::sys::unusual;
use std::ptr::{from_ref, null_mut};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicU32};

const COUNTERS: usize = 1 << 10;

static WATCHES: [AtomicU32; COUNTERS] = [const { AtomicU32::new(0) }; _];
/// Their sum, which spares a process that watches nothing the load from the filter.
static TOTAL: AtomicU32 = AtomicU32::new(0);
/// 0 or 1. It is as wide as the counters, so that one test covers both.
static WATCHES_ALL: AtomicU32 = AtomicU32::new(0);
static OBSERVERS: AtomicPtr<Observer> = AtomicPtr::new(null_mut());

pub struct Observer {
    /// Runs inside `free` and `realloc`, and gets the site of that call if it is instrumented.
    before_free: fn(&Block, Option<SiteId>),
    next: AtomicPtr<Observer>,
}

impl Observer {
    pub const fn new(before_free: fn(&Block, Option<SiteId>)) -> Self {
        Self { before_free, next: AtomicPtr::new(null_mut()) }
    }

    /// Call this once.
    pub fn register(&'static self) {
        let _ = OBSERVERS.fetch_update(Release, Relaxed, |first| {
            self.next.store(first, Relaxed);
            Some(from_ref(self).cast_mut())
        });
    }
}

#[inline(always)]
fn counter(start: usize) -> &'static AtomicU32 {
    // Large blocks have the same offset in their pages, so higher bits count too.
    &WATCHES[(start >> 4 ^ start >> 14) % COUNTERS]
}

#[inline(always)]
fn add(start: usize, change: i32) {
    for count in [counter(start), &TOTAL] {
        count.store(count.load(Relaxed).wrapping_add_signed(change), Relaxed);
    }
}

/// `start` is that of the record: [`Block::allocation_start`]. Here and in [`unwatch`], the caller holds a lock of
/// `Level::Requests`, which spares the counters atomic additions.
#[inline]
pub fn watch(start: usize) {
    add(start, 1);
}

/// Undoes one [`watch`].
#[inline]
pub fn unwatch(start: usize) {
    add(start, -1);
}

/// Watches every block for the rest of the process's life.
pub fn watch_all() {
    if WATCHES_ALL.load(Relaxed) == 0 {
        WATCHES_ALL.store(1, Relaxed);
    }
}

#[inline(always)]
pub fn is_watched(start: usize) -> bool {
    if TOTAL.load(Relaxed) | WATCHES_ALL.load(Relaxed) == 0 {
        return false;
    }
    unusual();
    WATCHES_ALL.load(Relaxed) | counter(start).load(Relaxed) != 0
}

/// Follows the removal of a block or a range from its index.
pub fn announce_free(entry: Entry, freed_at: Option<SiteId>) {
    trace("forget", entry);
    if entry.site.site().has_ranges {
        ranges::clear(entry.start, entry.end());
    }
    // SAFETY: the links lead to statics.
    let follow = |link: &AtomicPtr<Observer>| unsafe { link.load(Acquire).as_ref() };
    let block = Block::of(entry);
    for observer in std::iter::successors(follow(&OBSERVERS), |observer| follow(&observer.next)) {
        (observer.before_free)(&block, freed_at);
    }
}
