//! Decodes NetCDF's types. These questions read only what the library has in memory, and never communicate.

use super::elements::Elements;
use crate::checks::symbols::Symbols;
use std::ffi::c_int;
use typeart_layout::Builtin::{self, *};
use typeart_layout::api::symbols::netcdf::Symbol::{self, *};

/// From `NC_BYTE`, which is 1, to `NC_STRING`.
const ATOMIC: [Builtin; 12] =
    [Int8, Char, Int16, Int32, Float32, Float64, UInt8, UInt16, UInt32, Int64, UInt64, Pointer];
const VLEN: c_int = 13;
const ENUM: c_int = 15;
const COMPOUND: c_int = 16;
/// `NC_MAX_VAR_DIMS`.
const MAX_RANK: usize = 1024;
const MAX_NESTING: u32 = 16;

fn out<T>(place: &mut T) -> usize {
    std::ptr::from_mut(place).expose_provenance()
}

pub fn elements(table: &[usize], [file, ty]: [i64; 2]) -> Option<Elements> {
    decode(Symbols::new(table), file as usize, ty as c_int, MAX_NESTING)
}

fn decode(library: Symbols<Symbol>, file: usize, ty: c_int, depth: u32) -> Option<Elements> {
    if let Some(&builtin) = ATOMIC.get(usize::try_from(ty).ok()?.checked_sub(1)?) {
        let name = if builtin == Pointer { Elements::STRING } else { builtin.name() };
        return Some(Elements { name, ..Elements::builtin(builtin)? });
    }
    let (mut size, mut fields, mut base, mut class): (i64, usize, c_int, c_int) = (0, 0, 0, 0);
    let arguments = [file, ty as usize, 0, out(&mut size), out(&mut base), out(&mut fields), out(&mut class)];
    // SAFETY: here and below, these are the function's arguments. The name may be null.
    unsafe { library.status(nc_inq_user_type, &arguments) }.filter(|&status| status == 0)?;
    let inner = |ty| decode(library, file, ty, depth.checked_sub(1)?);
    let field = |index: usize| {
        let (mut offset, mut member, mut rank, mut lengths): (i64, c_int, c_int, Vec<c_int>) =
            (0, 0, 0, vec![0; MAX_RANK]);
        let room = lengths.as_mut_ptr().expose_provenance();
        let arguments =
            [file, ty as usize, index, 0, out(&mut offset), out(&mut member), out(&mut rank), room];
        // SAFETY: as above.
        unsafe { library.status(nc_inq_compound_field, &arguments) }.filter(|&status| status == 0)?;
        let count = lengths
            .get(..usize::try_from(rank).ok()?)?
            .iter()
            .try_fold(1i64, |all, &it| all.checked_mul(it.into()));
        Some((offset, count?, inner(member)?))
    };
    match class {
        VLEN => Elements::sequence("nc_vlen_t"),
        ENUM => inner(base).map(Elements::signless),
        COMPOUND => Elements::record((0..fields).map(field).collect::<Option<_>>()?, size, "compound type"),
        _ => Some(Elements::bytes(size)),
    }
}
