//! The heap's records.
//!
//! A record is a block's start, its real size as the allocator gave it, and a site. `records` owns them, and the other
//! modules here, like those outside, change one only through its transitions:
//!
//! | Transition | When |
//! |---|---|
//! | [`record`] | after the allocator has returned the block |
//! | [`retype`] | a wrapper's caller or placement new says what it holds |
//! | [`untype`] | it turns out to hold other types |
//! | [`set_bounds`] | the allocator has told the program how large the block really is |
//! | [`forget`] | before the allocator has it back; from then on its slot may be another thread's |
//!
//! Only the block's owner records and forgets. Any thread may retype or untype, which does nothing once the record has
//! changed or gone.

mod arena;
mod claim;
mod clock;
mod freed;
mod judge;
mod mapping;
mod observers;
mod owner;
mod placement;
mod precedents;
mod records;
mod resize;
mod tail;
#[cfg(test)]
mod tests;
mod unseen;
mod view;

pub use arena::own_block;
pub use claim::{Request, claim, claim_or_mute, claim_through, claim_unless_tired};
pub use clock::{clock, latest_since, note_recent, recorded_since};
pub use freed::{Freed, Frees, freed_at, note_small as note_small_free, told_free};
pub use mapping::{record_mapping, unmap};
pub use observers::{Observer, announce_free, unwatch, watch, watch_all};
pub use owner::adopt;
pub use placement::{place, trim, trim_to_count};
pub use precedents::Precedents;
pub use records::{
    are_frees_all_heard, expect_spacing, find, find_in_tier, find_large, find_small, find_small_without_call,
    forget, forget_foreign, forget_quietly, forget_small, record, record_unclaimed, record_usual_or, retag,
    retype, set_bounds, starting_at, untype,
};
pub use resize::{Held, resize, resize_foreign};
pub use tail::{tail_enter, tail_leave};
pub use unseen::{forget_host_blocks, give_up};
pub use view::record_view;
