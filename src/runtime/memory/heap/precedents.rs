//! What a thread's claims on new blocks have lately come to. A wrapper that adds a header or pads for alignment is judged
//! in the same way at each call, and judging costs several times as much as allocating.
//!
//! A question is kept as 41 bits of a hash, beside its answer in one word that no signal handler can find half written.

use super::claim::Request;
use super::judge::Role;
use crate::index::Entry;
use crate::model::SiteId;
use std::cell::Cell;
use typeart_layout::ledger::mix;

const PLACES: usize = 1 << 9;
/// Above the site that the block gets.
const IS_WRAPPER: u64 = 1 << SiteId::BITS;
const ANSWER_BITS: u32 = SiteId::BITS + 1;

/// They start as zeros.
pub struct Precedents([Cell<u64>; PLACES]);

#[derive(Clone, Copy)]
pub struct Question(u64);

impl Question {
    /// Covers all that a ruling on a new block depends on. Of the address, that is its offset and its alignment.
    #[inline(always)]
    pub fn new(entry: Entry, address: usize, passed: u32, request: &Request) -> Self {
        let sites = u64::from(passed) << 32 | u64::from(entry.site.get());
        let place = ((address - entry.start) as u64) << u8::BITS | u64::from(address.trailing_zeros());
        let [a, b, c] = request.sizes.map(|size| size as u64);
        Self(mix(sites, place) ^ mix(entry.size as u64, a).rotate_left(21) ^ mix(b, c).rotate_left(42))
    }
}

impl Precedents {
    #[inline(always)]
    pub fn get(&self, Question(hash): Question) -> Option<(SiteId, Role)> {
        let word =
            Some(self.0[hash as usize % PLACES].get()).filter(|word| (word ^ hash) >> ANSWER_BITS == 0)?;
        Some((
            SiteId::from_low_bits(word)?,
            if word & IS_WRAPPER == 0 { Role::Unclear } else { Role::Wrapper },
        ))
    }

    pub fn note(&self, Question(hash): Question, site: SiteId, is_wrapper: bool) {
        let answer = (u64::from(is_wrapper) * IS_WRAPPER) | u64::from(site.get());
        self.0[hash as usize % PLACES].set(hash >> ANSWER_BITS << ANSWER_BITS | answer);
    }
}
