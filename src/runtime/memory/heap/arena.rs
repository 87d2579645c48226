//! The memory from which a program's own `malloc` or `operator new` cuts its blocks. The callers of those functions
//! record the blocks, so whatever was recorded there before has to make way.

use super::observers::watch_all;
use super::records::{forget_quietly, forget_within};
use crate::index::Index;
use crate::memory::{Block, find_allocation};
use crate::model::SiteId;
use typeart_layout::Space;

/// The blocks that an `operator new` has cut up. Freeing one frees all its pieces.
static ARENAS: Index = Index::new();

/// With no more than this to spare, a block is one piece with a header or a trailer.
const OVERHEAD: usize = 64;

/// Such a function is about to return this block.
pub fn own_block(start: usize, size: usize, is_new: u32) {
    if start == 0 {
        return;
    }
    match find_allocation(start) {
        Some(outer) if !Block::of(outer).is_on_heap() => outer.site.mark_reused(),
        Some(outer) if outer.site.site().space != Space::Host => return,
        Some(outer) => {
            forget_quietly(outer.start);
            if (outer.start, outer.size) == (start, size) {
                return;
            }
            // What `malloc` cuts up is a mapping, whose end is seen anyway.
            if is_new != 0 && outer.size.saturating_sub(size) > OVERHEAD && ARENAS.find(start).is_none() {
                watch_all();
                ARENAS.insert(outer);
            }
        }
        None => {}
    }
    // An arena may be rewound without a free.
    forget_within(start, start.saturating_add(size), None);
}

/// Comes before the block at `start` is freed. If that is an arena, its pieces go with it.
pub fn release(start: usize, freed_at: Option<SiteId>) {
    // The first piece has the arena's address, and only the function that frees it tells the two apart.
    let is_piece = || freed_at.is_some_and(|site| site.site().origin.name.starts_with("operator delete"));
    if let Some(arena) = ARENAS.find(start).filter(|arena| arena.start == start && !is_piece()) {
        ARENAS.remove(start);
        forget_within(start, arena.end(), freed_at);
    }
}
