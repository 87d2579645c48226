//! TypeART 1.x's queries, whose signatures, built-in ids and names differ.

use super::query::{containing, describe, subtype};
use super::types::{Ids, UNKNOWN_NAME, typeart_is_valid_type};
use super::{Out, Status, StructLayout, put, status};
use crate::model::types::legacy::{builtin_name, builtin_of};
use crate::model::{FIRST_NAMED_ID, Type};
use std::ffi::c_char;

fn translate(id: i32, count: usize) -> Result<(i32, usize), Status> {
    Ok(Ids::Legacy.run_of(Type::from_id(id).ok_or(Status::InvalidId)?, count))
}

fn run_at(address: usize) -> Result<(i32, usize), Status> {
    match describe(address)? {
        (info, Status::Ok) => translate(info.type_id, info.count),
        (_, status) => Err(status),
    }
}

#[unsafe(no_mangle)]
extern "C" fn typeart_v1_get_type(address: usize, id: Out<i32>, count: Out<usize>) -> Status {
    status(|| run_at(address).and_then(|run| put(id, run.0).and(put(count, run.1))))
}

#[unsafe(no_mangle)]
extern "C" fn typeart_v1_get_type_length(address: usize, count: Out<usize>) -> Status {
    status(|| put(count, run_at(address)?.1))
}

#[unsafe(no_mangle)]
extern "C" fn typeart_v1_get_type_id(address: usize, id: Out<i32>) -> Status {
    status(|| put(id, run_at(address)?.0))
}

#[unsafe(no_mangle)]
extern "C" fn typeart_v1_get_containing_type(
    address: usize,
    id: Out<i32>,
    count: Out<usize>,
    base: Out<usize>,
    offset: Out<usize>,
) -> Status {
    status(|| {
        let (block, inside) = containing(&describe(address)?.0)?;
        let run = translate(block.type_id, block.count)?;
        put(id, run.0).and(put(count, run.1)).and(put(base, block.address)).and(put(offset, inside))
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn typeart_v1_get_subtype(
    base: usize,
    offset: usize,
    layout: Option<&StructLayout>,
    id: Out<i32>,
    member_base: Out<usize>,
    member_offset: Out<usize>,
    count: Out<usize>,
) -> Status {
    status(|| {
        // SAFETY: the header asks for a layout from `typeart_resolve_type_id`.
        let (member, inside) = unsafe { subtype(Ids::Legacy, layout, base, offset) }?;
        put(id, member.type_id).and(put(member_base, member.address))?;
        put(member_offset, inside).and(put(count, member.count))
    })
}

#[unsafe(no_mangle)]
extern "C" fn typeart_v1_resolve_type_id(id: i32, layout: Out<StructLayout>) -> Status {
    status(|| Ids::Legacy.resolve(id, layout))
}

#[unsafe(no_mangle)]
extern "C" fn typeart_v1_resolve_type_addr(address: usize, layout: Out<StructLayout>) -> Status {
    status(|| Ids::Legacy.resolve(run_at(address)?.0, layout))
}

#[unsafe(no_mangle)]
extern "C" fn typeart_v1_get_type_name(id: i32) -> *const c_char {
    let named = || Ids::Legacy.type_of(id).map(|ty| ty.legacy_name);
    builtin_name(id).or_else(named).unwrap_or(UNKNOWN_NAME).as_ptr()
}

#[unsafe(no_mangle)]
extern "C" fn typeart_v1_get_type_size(id: i32) -> usize {
    Ids::Legacy.type_of(id).map_or(0, |ty| ty.size)
}

#[unsafe(no_mangle)]
extern "C" fn typeart_v1_is_builtin_type(id: i32) -> bool {
    builtin_of(id).is_some()
}

#[unsafe(no_mangle)]
extern "C" fn typeart_v1_is_valid_type(id: i32) -> bool {
    builtin_of(id).is_some() || (id >= FIRST_NAMED_ID && typeart_is_valid_type(id))
}

/// The id in today's numbering, for the callbacks.
#[unsafe(no_mangle)]
extern "C" fn typeart_v1_current_id(id: i32) -> i32 {
    Ids::Legacy.type_of(id).map_or(-1, |ty| ty.id)
}
