//! Remembers answers about small heap blocks, since programs ask about the same members of the same sites in loops.
//!
//! A question is a block's site and size, and an offset in it. Multiplying it by an odd number loses no bit. The top bits
//! of the product choose an entry and the rest are kept there as a tag, so a match is exact. Tag and answer share one
//! word, and only answers that can never change are kept.

use super::{BaseTypeInfo, TypeInfo};
use crate::index::{Entry, SMALL_LIMIT};
use crate::memory::Block;
use crate::model::SiteId;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// For a size, an offset or a count.
const NUMBER_BITS: u32 = SMALL_LIMIT.ilog2();
const QUESTION_BITS: u32 = SiteId::BITS + 2 * NUMBER_BITS;
const PLACE_BITS: u32 = 12;
/// The type's id above the two counts. The tag takes the rest of the word.
const ANSWER_BITS: u32 = u64::BITS - (QUESTION_BITS - PLACE_BITS);

static ANSWERS: [AtomicU64; 1 << PLACE_BITS] = [const { AtomicU64::new(0) }; _];

#[inline(always)]
fn place_and_tag(entry: Entry, address: usize) -> (&'static AtomicU64, u64) {
    const ODD: u64 = 0x9e37_79b9_7f4a_7c15;
    let question = (((address - entry.start) << NUMBER_BITS | entry.size) as u64) << SiteId::BITS
        | u64::from(entry.site.get());
    let hash = question.wrapping_mul(ODD << (u64::BITS - QUESTION_BITS));
    (&ANSWERS[(hash >> (u64::BITS - PLACE_BITS)) as usize], hash << PLACE_BITS)
}

/// `entry` must be a small block that holds the address.
#[inline(always)]
pub fn recall(entry: Entry, address: usize) -> Option<TypeInfo> {
    let (place, tag) = place_and_tag(entry, address);
    let answer = (place.load(Relaxed) ^ tag) as usize;
    if !(1..1 << ANSWER_BITS).contains(&answer) {
        return None;
    }
    let type_id = entry.site.first_site()?.ty.id;
    let base = BaseTypeInfo { address: entry.start, type_id, count: answer % SMALL_LIMIT };
    let count = (answer >> NUMBER_BITS) % SMALL_LIMIT;
    Some(TypeInfo { address, type_id: (answer >> (2 * NUMBER_BITS)) as i32, count, base })
}

/// `info` must be the answer about an address in `block`.
pub fn keep(block: &Block, info: &TypeInfo) {
    let site = block.site.site();
    let lasts = block.is_on_heap() && site.fills_block() && site.ty.is(block.ty) && site.ty.is_settled;
    let answer = (info.type_id as usize) << (2 * NUMBER_BITS) | info.count << NUMBER_BITS | info.base.count;
    if lasts && block.size < SMALL_LIMIT && info.count < SMALL_LIMIT && answer >> ANSWER_BITS == 0 {
        let entry = Entry { start: block.start, size: block.size, site: block.site };
        let (place, tag) = place_and_tag(entry, info.address);
        // A needless store would take the line away from other threads.
        if place.load(Relaxed) != tag | answer as u64 {
            place.store(tag | answer as u64, Relaxed);
        }
    }
}
