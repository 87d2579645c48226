//! The memory from which a program's own `malloc` or `operator new` cuts its blocks. The callers of those functions
//! record the blocks, so whatever was recorded there before has to make way.

use crate::block::{self, Block};
use crate::heap::{self, BLOCKS};
use crate::index::Index;
use crate::site::SiteId;
use typeart_layout::Space;

/// The blocks that an `operator new` has cut up. Freeing one frees all its pieces.
static ARENAS: Index = Index::new();

/// With no more than this to spare, a block is one piece with a header or a trailer.
const OVERHEAD: usize = 64;

/// A unit calls this before any is registered if it defines `malloc` or `operator new`, which a static C++ library or a
/// version script can hide from the search for the allocator at start-up.
#[unsafe(no_mangle)]
extern "C" fn __typeart_own_allocator() {
    BLOCKS.expect_spacing(false);
}

/// Such a function is about to return this block.
#[unsafe(no_mangle)]
extern "C" fn __typeart_own_block(start: usize, size: usize, is_new: u32) {
    if start == 0 {
        return;
    }
    match block::find_allocation(start) {
        Some(outer) if !Block::of(outer).is_on_heap() => outer.site.mark_reused(),
        Some(outer) if outer.site.site().space != Space::Host => return,
        Some(outer) => {
            BLOCKS.remove(outer.start);
            if (outer.start, outer.size) == (start, size) {
                return;
            }
            // What `malloc` cuts up is a mapping, whose end is seen anyway.
            if is_new != 0 && outer.size.saturating_sub(size) > OVERHEAD && ARENAS.find(start).is_none() {
                heap::watch();
                ARENAS.insert(outer);
            }
        }
        None => {}
    }
    // An arena may be rewound without a free.
    BLOCKS.remove_within(start, start.saturating_add(size), |entry| heap::gone(entry, 0));
}

/// The block at `start` is freed at `site`.
pub fn release(start: usize, site: u32) {
    // The first piece has the arena's address.
    let is_piece = || SiteId::passed(site).site().origin.name.starts_with("operator delete");
    if let Some(arena) = ARENAS.find(start).filter(|arena| arena.start == start && !is_piece()) {
        ARENAS.remove(start);
        BLOCKS.remove_within(start, arena.end(), |piece| heap::gone(piece, site));
    }
}
