//! Finds heap blocks that are freed while a request on them is pending.
//!
//! A request is pending until a call completes its [`Key`]. That is its handle, so it does not matter where the program
//! keeps or copies it. An MPI may give one handle to all requests that are complete at once, and then the first wait for
//! that handle counts for them all. A free is reported only if no completion can have gone unseen, which `completion` knows.
//!
//! Each pair of a request and a block is a [`Use`]. It is in a list for its key and in one for its block, so no step
//! depends on how many other requests there are.

use super::completion;
use super::library::Handle;
use crate::index::Table;
use crate::memory::{Block, heap, stack};
use crate::model::{Origin, SiteId};
use crate::report;
use crate::sys::lock::{Level, Lock};
use foldhash::fast::FixedState;
use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize};
use typeart_layout::finding::{Kind, Severity};
use typeart_layout::is_in_container;
use typeart_layout::mpi::Request;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Key {
    /// As the C binding has it.
    Handle(Handle),
    /// The address of a local that only checked calls can reach. Nothing else can complete its request.
    Private(usize),
}

/// A position in [`Requests::uses`], from 1. 0 ends a list.
type Link = u32;

#[derive(Clone, Copy)]
struct Use {
    origin: &'static Origin,
    kind: Request,
    is_private: bool,
    is_active: bool,
    /// When the request was made: [`completion::epoch`], and [`FLUSHES`].
    epoch: usize,
    flushes: usize,
    /// The block's start, or 0 once it is freed.
    block: usize,
    next_of_key: Link,
    next_of_block: Link,
    previous_of_block: Link,
}

struct Requests {
    uses: Vec<Use>,
    /// The positions that are free, linked by `next_of_key`.
    vacant: Link,
    by_key: HashMap<Key, Link, FixedState>,
}

/// Its holder calls neither `free` nor MPI.
static REQUESTS: Lock<Requests> = Lock::new(
    Level::Requests,
    Requests { uses: Vec::new(), vacant: 0, by_key: HashMap::with_hasher(FixedState::with_seed(0)) },
);

// These are written under the lock, and let most calls and frees go by without it.
static ANY_KNOWN: AtomicBool = AtomicBool::new(false);
/// The first use of the blocks that start in each granule.
static BY_BLOCK: Table<AtomicU32> = Table::new();
const GRANULE: usize = 16;

/// Counts the checked calls that may release the buffers of one-sided requests.
static FLUSHES: AtomicUsize = AtomicUsize::new(0);
/// How many calls are running that only tell afterwards what they have completed. A tool's `MPI_Test` may free a buffer
/// before it returns.
static POLLING: AtomicUsize = AtomicUsize::new(0);

pub fn observe_frees() {
    static OBSERVER: heap::Observer = heap::Observer::new(freeing);
    OBSERVER.register();
}

#[inline(always)]
pub fn any_known() -> bool {
    ANY_KNOWN.load(Relaxed)
}

#[inline(always)]
fn update(change: impl FnOnce(&mut Requests)) {
    let Some(mut all) = REQUESTS.lock_if_safe() else { return completion::lose_track() };
    change(&mut all);
    ANY_KNOWN.store(!all.by_key.is_empty(), Relaxed);
}

impl Requests {
    #[inline(always)]
    fn at(&mut self, link: Link) -> Option<&mut Use> {
        self.uses.get_mut((link as usize).wrapping_sub(1))
    }

    /// Puts the use at the front of its block's list.
    #[inline(always)]
    fn add(&mut self, new: Use) -> Option<Link> {
        let first = BY_BLOCK.get_or_map(new.block / GRANULE)?;
        let (new, mut link) = (Use { next_of_block: first.load(Relaxed), ..new }, self.vacant);
        match self.at(link) {
            Some(vacant) => self.vacant = std::mem::replace(vacant, new).next_of_key,
            None => {
                link = Link::try_from(self.uses.len() + 1).ok()?;
                self.uses.push(new);
            }
        }
        if let Some(next) = self.at(new.next_of_block) {
            next.previous_of_block = link;
        }
        first.store(link, Relaxed);
        heap::watch(new.block);
        Some(link)
    }

    /// Takes a use out of its block's list.
    #[inline(always)]
    fn detach(&mut self, link: Link) {
        let Some(it) = self.at(link).filter(|it| it.block != 0) else { return };
        let (block, previous, next) = (std::mem::take(&mut it.block), it.previous_of_block, it.next_of_block);
        match self.at(previous) {
            Some(previous) => previous.next_of_block = next,
            None => _ = BY_BLOCK.get(block / GRANULE).inspect(|first| first.store(next, Relaxed)),
        }
        if let Some(next) = self.at(next) {
            next.previous_of_block = previous;
        }
        heap::unwatch(block);
    }

    /// Removes the list of a key, which starts at `link`.
    #[inline(always)]
    fn remove(&mut self, mut link: Link) {
        while link != 0 {
            self.detach(link);
            let vacant = std::mem::replace(&mut self.vacant, link);
            link = self.at(link).map_or(0, |it| std::mem::replace(&mut it.next_of_key, vacant));
        }
    }

    /// Only a persistent request can be started.
    fn set_active(&mut self, mut link: Link, is_active: bool) {
        while let Some(it) = self.at(link) {
            (it.is_active, link) = (is_active && it.kind == Request::Persistent, it.next_of_key);
        }
    }
}

/// `blocks` has the starts of the request's heap blocks, or 0.
#[inline(always)]
pub fn create(key: Key, kind: Request, origin: &'static Origin, blocks: [usize; 2]) {
    let is_private = matches!(key, Key::Private(_));
    if blocks == [0; 2] && !(is_private && any_known()) {
        return;
    }
    let new = Use {
        origin,
        kind,
        is_private,
        is_active: kind != Request::Persistent,
        epoch: completion::epoch(),
        flushes: FLUSHES.load(Relaxed),
        block: 0,
        next_of_key: 0,
        next_of_block: 0,
        previous_of_block: 0,
    };
    update(
        #[inline(always)]
        |all| {
            let mut first = all.by_key.get(&key).copied().unwrap_or(0);
            // Unless the handle is a shared one, the new request takes the place of the old.
            if all.at(first).is_some_and(|old| is_private || old.epoch != new.epoch || old.kind != kind) {
                all.remove(std::mem::take(&mut first));
            }
            for block in blocks.into_iter().filter(|&block| block != 0) {
                if all.at(first).is_none_or(|old| old.block != block) {
                    first = all.add(Use { block, next_of_key: first, ..new }).unwrap_or(first);
                }
            }
            match first {
                0 => all.by_key.remove(&key),
                _ => all.by_key.insert(key, first),
            };
        },
    );
}

/// The buffers of these requests are the program's again. Unless it `is_freed`, a persistent request stays known.
#[inline(always)]
pub fn complete(keys: impl Iterator<Item = Key>, is_freed: bool) {
    update(|all| {
        for key in keys {
            let Entry::Occupied(entry) = all.by_key.entry(key) else { continue };
            let first = *entry.get();
            if all.uses[first as usize - 1].kind == Request::Persistent && !is_freed {
                all.set_active(first, false);
            } else {
                entry.remove();
                all.remove(first);
            }
        }
    });
}

pub fn start(keys: impl Iterator<Item = Key>) {
    update(|all| keys.for_each(|key| all.set_active(all.by_key.get(&key).copied().unwrap_or(0), true)));
}

/// One-sided requests may have released their buffers.
pub fn flush() {
    FLUSHES.fetch_add(1, Relaxed);
}

#[inline]
pub fn begin_polling() {
    POLLING.fetch_add(1, Relaxed);
}

#[inline]
pub fn end_polling() {
    POLLING.fetch_sub(1, Relaxed);
}

/// MPI touches no buffer once it is finalised, nor any in the child of a `fork`.
pub fn forget_all() {
    update(|all| std::mem::take(&mut all.by_key).into_values().for_each(|first| all.remove(first)));
}

impl Use {
    fn is_certainly_pending(&self) -> bool {
        // A flush needs no handle, so even a private variable does not keep plain code from it.
        let (is_flushed, is_exposed) = match self.kind {
            Request::OneSided => (FLUSHES.load(Relaxed) != self.flushes, true),
            _ => (false, !self.is_private),
        };
        self.is_active
            && !is_flushed
            && POLLING.load(Relaxed) == 0
            && (!is_exposed || completion::has_seen_all_since(self.epoch))
    }
}

fn freeing(block: &Block, freed_at: Option<SiteId>) {
    let start = block.allocation_start();
    let Some(first) = BY_BLOCK.get(start / GRANULE).filter(|first| first.load(Relaxed) != 0) else { return };
    let mut pending = Vec::new();
    update(|all| {
        let mut link = first.load(Relaxed);
        while let Some(&mut it) = all.at(link) {
            if it.block == start {
                all.detach(link);
                pending.extend(it.is_certainly_pending().then_some(it.origin));
            }
            link = it.next_of_block;
        }
    });
    pending.into_iter().rev().for_each(|call| report_free(call, block, freed_at));
}

fn report_free(call: &'static Origin, block: &Block, freed_at: Option<SiteId>) {
    let free = freed_at.map(|site| site.site().origin).filter(|origin| !origin.file.is_empty());
    // A container's free is at one place for the whole program, so the user's call into it says more.
    let own_free = free.filter(|origin| !is_in_container(origin.function));
    let own_free = own_free.or_else(|| Some(stack::freeing_call()?.site().origin));
    let subject = own_free.map_or(report::Subject::past(call), Into::into).with(Some(*block));
    report::emit(Kind::BufferInUse, Severity::Error, subject, || {
        let other = match own_free {
            Some(_) => Some(report::note(call, format!("{} was called here", call.name))),
            None => free.map(|free| report::note(free, "it is freed here".into())),
        };
        let message = format!("the buffer of {} is freed while its request is pending", call.name);
        (message, other.into_iter().chain([report::allocation(block)]).collect())
    });
}
