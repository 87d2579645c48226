//! Placement new. It types a block or variable that it fills. Over a part of one that holds another type, it makes that
//! bytes.

use super::claim::{type_part, untype_any};
use super::judge::agrees;
use super::records::{SmallRecord, find, retype};
use crate::memory::{Block, find_allocation, globals, ranges, stack};
use crate::model::{Site, SiteId};
use typeart_layout::Shape;

#[inline(always)]
pub fn place(address: usize, size: usize, site: u32, caller: usize) {
    let site = SiteId::passed(site);
    let has_type_already = |record: SmallRecord| record.entry().site.site().ty.is(site.site().ty);
    if ranges::are_in_use() || !SmallRecord::at(address).is_some_and(has_type_already) {
        place_any(address, size, site, caller);
    }
}

#[inline(never)]
fn place_any(address: usize, size: usize, site: SiteId, caller: usize) {
    let ty = site.site().ty.actual();
    if let Some(range) = ranges::find(address) {
        if !Block::of(range).ty.is(ty) {
            let fills = (range.start, range.size) == (address, size);
            ranges::retype(range, if fills { site } else { range.site.as_bytes() });
        }
        return;
    }
    let Some(entry) = find_allocation(address) else { return };
    let block = Block::of(entry);
    let is_compatible = agrees(&block, address, ty);
    let retypes =
        (block.start, block.size) == (address, size) && (block.ty.is_raw_storage() || !is_compatible);
    // A buffer that is declared as characters may hold anything again without notice.
    let is_weak = entry.site.site().is_weak || (!block.ty.is_bytes() && block.ty.is_raw_storage());
    if retypes && block.is_on_heap() {
        site.note_caller(caller);
        let site = site.variant(|site| site.is_weak = is_weak).unwrap_or(SiteId::UNTYPED);
        type_part(entry, address, size, site, caller);
        return;
    }
    let typed = |site: &mut Site| (site.ty, site.shape, site.is_weak) = (ty, Shape::Array, is_weak);
    let retype_variable = |site| stack::retype_own(entry, site) || globals::retype(entry, site);
    let is_retyped = retypes && entry.site.variant(typed).is_some_and(retype_variable);
    if !is_retyped && !is_compatible {
        untype_any(entry);
    }
}

/// Ends a block's elements at `address`, where `make_shared<T[]>` keeps `size` bytes of its own behind them.
pub fn trim(address: usize, size: usize) {
    let Some(entry) = find(address) else { return };
    let after = entry.end() - address;
    if after < size + Block::of(entry).ty.size + align_of::<usize>()
        && let Ok(after) = after.try_into()
        && let Some(site) = entry.site.variant(|site| site.margins.after = after)
    {
        retype(entry, site);
    }
}

/// Takes the padding before `address` out of the count, where elements are small enough to fit into it.
pub fn trim_to_count(address: usize, count: usize) {
    let Some(entry) = find(address) else { return };
    let block = Block::of(entry);
    if block.start + block.size == address
        && let Some(padding @ 1..8) = block.size.checked_sub(count.saturating_mul(block.ty.size))
        && let Some(site) = entry.site.variant(|site| site.margins.after += padding as u32)
    {
        retype(entry, site);
    }
}
