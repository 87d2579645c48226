//! Queries about addresses.

use super::types::Ids;
use super::{BaseTypeInfo, Out, Status, StructLayout, TypeInfo, memo, put, status};
use crate::memory::heap;
use crate::memory::resolve::{Miss, resolve};
use crate::memory::{Block, ranges};
use crate::model::{FIRST_NAMED_ID, Type};
use std::slice;

/// Fills in the block even if no object starts at the address.
#[inline(always)]
pub(super) fn describe(address: usize) -> Result<(TypeInfo, Status), Status> {
    let block = Block::find(address).ok_or(Status::UnknownAddress)?;
    let base = BaseTypeInfo { address: block.start, type_id: block.ty.id, count: block.count() };
    match resolve(&block, address) {
        Ok(run) => {
            let info = TypeInfo { address, type_id: run.ty.id, count: run.count, base };
            memo::keep(&block, &info);
            Ok((info, Status::Ok))
        }
        Err(Miss::Misaligned) => Ok((TypeInfo { address, type_id: 0, count: 0, base }, Status::BadAlignment)),
        Err(Miss::Outside) => Err(Status::UnknownAddress),
    }
}

#[unsafe(no_mangle)]
extern "C" fn typeart_get_type(address: usize, info: Out<TypeInfo>) -> Status {
    let small = if ranges::are_in_use() { None } else { heap::find_small_without_call(address) };
    match small.and_then(|entry| memo::recall(entry, address)) {
        Some(found) => status(|| put(info, found)),
        None => work_out_type(address, info),
    }
}

/// Apart, so that the usual case saves no registers.
#[inline(never)]
extern "C" fn work_out_type(address: usize, info: Out<TypeInfo>) -> Status {
    describe(address)
        .and_then(|(found, status)| put(info, found).map(|()| status))
        .unwrap_or_else(|status| status)
}

/// The element of the block that holds the address, and the offset in it.
pub(super) fn containing(info: &TypeInfo) -> Result<(BaseTypeInfo, usize), Status> {
    let offset = info.address.checked_sub(info.base.address).ok_or(Status::UnknownAddress)?;
    let ty = Type::from_id(info.base.type_id).ok_or(Status::InvalidId)?;
    if offset == 0 || (info.base.count == 1 && ty.tail().is_some()) {
        return Ok((info.base, offset));
    }
    let index =
        offset.checked_div(ty.size).filter(|&index| index < info.base.count).ok_or(Status::UnknownAddress)?;
    Ok((BaseTypeInfo { count: info.base.count - index, ..info.base }, offset % ty.size))
}

#[unsafe(no_mangle)]
extern "C" fn typeart_get_containing_type(
    info: TypeInfo,
    base: Out<BaseTypeInfo>,
    offset: Out<usize>,
) -> Status {
    status(|| containing(&info).and_then(|found| put(base, found.0).and(put(offset, found.1))))
}

/// The member that holds `offset`, and the offset in that member's element.
///
/// # Safety
/// The layout's arrays must be as long as it says.
pub(super) unsafe fn subtype(
    ids: Ids,
    layout: Option<&StructLayout>,
    base: usize,
    offset: usize,
) -> Result<(BaseTypeInfo, usize), Status> {
    let layout = layout.filter(|layout| layout.type_id >= 0).ok_or(Status::Error)?;
    if offset >= layout.extent {
        return Err(Status::BadOffset);
    }
    if layout.member_count == 0 {
        return Err(Status::BadAlignment);
    }
    // SAFETY: the caller's promise.
    let (offsets, types, counts) = unsafe {
        let length = layout.member_count;
        (
            slice::from_raw_parts(layout.offsets, length),
            slice::from_raw_parts(layout.member_types, length),
            slice::from_raw_parts(layout.counts, length),
        )
    };
    for ((&start, &type_id), &count) in offsets.iter().zip(types).zip(counts) {
        let size = ids.type_of(type_id).ok_or(Status::InvalidId)?.size;
        let Some(inside) = offset.checked_sub(start).filter(|&inside| inside < size.saturating_mul(count))
        else {
            continue;
        };
        if inside % size == 0 || type_id >= FIRST_NAMED_ID {
            let member =
                BaseTypeInfo { address: base.wrapping_add(start), type_id, count: count - inside / size };
            return Ok((member, inside % size));
        }
    }
    Err(Status::BadAlignment)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn typeart_get_subtype(
    layout: Option<&StructLayout>,
    base: usize,
    offset: usize,
    member: Out<BaseTypeInfo>,
    member_offset: Out<usize>,
) -> Status {
    // SAFETY: the header asks for a layout from `typeart_resolve_type_id`.
    let found = unsafe { subtype(Ids::Current, layout, base, offset) };
    status(|| found.and_then(|found| put(member, found.0).and(put(member_offset, found.1))))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tests::*;
    use typeart_layout::{Builtin, Purpose};

    #[test]
    fn a_remembered_answer_is_the_one_that_would_be_worked_out() {
        let (mut random, mut remembered) = (fastrand::Rng::with_seed(1), 0);
        let sites: Vec<_> = [of(Builtin::Int32), of(Builtin::Unknown), particle()]
            .into_iter()
            .flat_map(|ty| [0, 8].map(|after| site(Purpose::Heap, ty, |site| site.margins.after = after)))
            .collect();
        let fields = |it: TypeInfo| {
            (it.address, it.type_id, it.count, it.base.address, it.base.type_id, it.base.count)
        };
        for _ in 0..20_000 {
            let size = 40 * random.usize(1..4);
            let start = block_of(*random.choice(&sites).unwrap(), size);
            let address = start + random.usize(..size);
            if let Some(recalled) = memo::recall(heap::find(address).unwrap(), address) {
                remembered += 1;
                let worked_out = describe(address).map(|(info, status)| (fields(info), status));
                assert_eq!(worked_out, Ok((fields(recalled), Status::Ok)));
            }
            describe(address).ok();
            heap::forget(start, None);
        }
        assert!(remembered > 1000, "{remembered}");
    }
}
