//! Gives the blocks that a container has allocated to the user's call that led there.

use super::clock::recent_since;
use super::records::{SmallRecord, retype, starting_at};
use crate::memory::ranges;
use crate::model::SiteId;

/// See `entry::ADOPT`. Of many blocks, only the last few are still known.
#[inline(always)]
pub fn adopt(since: usize, owner: u32) {
    let Some(owner) = SiteId::from_low_bits(owner.into()) else { return };
    for start in recent_since(since) {
        if let Some(range) = ranges::find(start).filter(|range| range.start == start) {
            range.site.owned_by(owner).inspect(|&site| ranges::retype(range, site));
        } else if let Some(record) = SmallRecord::at(start) {
            let Some(site) = record.entry().site.owned_by(owner) else { continue };
            record.retype(site);
        } else if let Some(entry) = starting_at(start) {
            entry.site.owned_by(owner).inspect(|&site| _ = retype(entry, site));
        }
    }
}
