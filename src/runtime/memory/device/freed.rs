//! The blocks that have lately been given back to a vendor, so that a check can name the free of a dangling pointer.
//!
//! Plain code may have the memory again by now. So an entry only says where to look, and the vendor must confirm that it
//! has no block there. Its number for a block is no help, since a pool may give the next block the same.

use super::Numbering;
use crate::index::Entry;
use crate::memory::heap::Freed;
use crate::model::SiteId;
use crate::sys::lock::{Guard, Level, Lock};
use crate::sys::mapping::read_if_mapped;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// Beyond this, the older half is dropped.
const MOST: usize = 1 << 12;

#[derive(Clone, Copy)]
pub struct Released {
    pub block: Entry,
    pub free: SiteId,
    /// What can confirm it.
    pub numbering: Option<&'static dyn Numbering>,
}

impl From<Released> for Freed {
    fn from(released: Released) -> Self {
        Self { entry: Some(released.block), site: released.free }
    }
}

#[derive(Default)]
struct History {
    /// By start, each with the count of frees before it. No two overlap.
    blocks: BTreeMap<usize, (Released, usize)>,
    frees: usize,
}

/// Spares a program that has no device the lock.
static IS_USED: AtomicBool = AtomicBool::new(false);

fn history() -> Guard<'static, History> {
    static HISTORY: Lock<History> =
        Lock::new(Level::DeviceBlocks, History { blocks: BTreeMap::new(), frees: 0 });
    HISTORY.lock()
}

pub(super) fn note(released: Released) {
    IS_USED.store(true, Relaxed);
    let History { blocks, frees } = &mut *history();
    blocks.insert(released.block.start, (released, *frees));
    *frees += 1;
    if blocks.len() > MOST {
        blocks.retain(|_, (_, time)| *frees - *time <= MOST / 2);
    }
}

/// The memory in `start..end` is in use again.
pub(super) fn revive(start: usize, end: usize) {
    let blocks = &mut history().blocks;
    while let Some((&old, _)) =
        blocks.range(..end).next_back().filter(|(_, (old, _))| old.block.end() > start)
    {
        blocks.remove(&old);
    }
}

/// The freed block that had this address, unless the vendor now has one there.
pub fn released_at(address: usize) -> Option<Released> {
    let (_, &(released, _)) = IS_USED.load(Relaxed).then(history)?.blocks.range(..=address).next_back()?;
    let is_in_use = |numbering: &dyn Numbering| numbering.number_at(address).is_some();
    (address < released.block.end() && !released.numbering.is_some_and(is_in_use)).then_some(released)
}

/// The same for a call that takes any memory. The host's allocators may have the address by now, unless it is unreadable.
pub fn freed_at(address: usize) -> Option<Freed> {
    let released = released_at(address).filter(|released| released.numbering.is_some())?;
    read_if_mapped(address & !7).is_none().then(|| released.into())
}
