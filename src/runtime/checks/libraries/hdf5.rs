//! Decodes HDF5's datatypes and selections, for the 64-bit identifiers of version 1.10 and later.
//!
//! A question may fail, as when the program passes a closed identifier. HDF5 would print that, so its printing is off
//! while a [`Hdf5`] lives. Each question also clears the error stack, but so does the call that is about to follow.

use super::elements::Elements;
use super::shape::Shape;
use crate::checks::symbols::Symbols;
use crate::matcher::Class;
use typeart_layout::Builtin;
use typeart_layout::api::symbols::hdf5::Symbol::{self, *};

/// `H5P_DEFAULT` and `H5E_DEFAULT`.
const DEFAULT: i64 = 0;
/// `H5S_ALL` and `H5S_BLOCK`.
const ALL: i64 = 0;
const BLOCK: i64 = 1;
/// An identifier has its `H5I_type_t` this far up. A static link need not have the function that reads it.
const KIND_SHIFT: u32 = 56;
const DATASET: i64 = 5;
const MAX_RANK: usize = 32;
const MAX_NESTING: u32 = 16;
/// A selection with more points or blocks than this is not read.
const MAX_LISTED: i64 = 1 << 20;

/// `H5T_class_t`.
mod class {
    pub const INTEGER: i32 = 0;
    pub const FLOAT: i32 = 1;
    pub const STRING: i32 = 3;
    pub const BITFIELD: i32 = 4;
    pub const COMPOUND: i32 = 6;
    pub const ENUM: i32 = 8;
    pub const VLEN: i32 = 9;
    pub const ARRAY: i32 = 10;
    pub const COMPLEX: i32 = 11;
}

/// `H5S_sel_type`.
mod selected {
    pub const POINTS: i32 = 1;
    pub const HYPERSLABS: i32 = 2;
}

type Coordinates = [i64; MAX_RANK];

fn out<T: ?Sized>(place: &mut T) -> i64 {
    std::ptr::from_mut(place).expose_provenance() as i64
}

pub struct Hdf5<'a> {
    symbols: Symbols<'a, Symbol>,
    /// The program's printer of errors, and its data.
    printer: [i64; 2],
    /// It was set through the old functions, and so is only to be had through those.
    is_old: bool,
}

/// An identifier, with the function that closes it if it is ours.
struct Open<'a>(i64, Option<Symbol>, &'a Hdf5<'a>);

impl Drop for Open<'_> {
    fn drop(&mut self) {
        self.1.and_then(|close| self.2.int(close, &[self.0]));
    }
}

impl Drop for Hdf5<'_> {
    fn drop(&mut self) {
        self.int(H5Eclear2, &[DEFAULT]);
        self.set_printer(self.printer);
    }
}

impl<'a> Hdf5<'a> {
    pub fn quietly(table: &'a [usize]) -> Option<Self> {
        let mut it = std::mem::ManuallyDrop::new(Self {
            symbols: Symbols::new(table),
            printer: [0; 2],
            is_old: false,
        });
        let (mut is_new, [mut function, mut data]) = (0u32, [0i64; 2]);
        it.int(H5Eauto_is_v2, &[DEFAULT, out(&mut is_new)])?;
        match is_new {
            0 => it.int(H5Eget_auto1, &[out(&mut function), out(&mut data)])?,
            _ => it.int(H5Eget_auto2, &[DEFAULT, out(&mut function), out(&mut data)])?,
        };
        (it.printer, it.is_old) = ([function, data], is_new == 0);
        it.set_printer([0; 2])?;
        Some(std::mem::ManuallyDrop::into_inner(it))
    }

    fn set_printer(&self, [function, data]: [i64; 2]) -> Option<i32> {
        if self.is_old {
            self.int(H5Eset_auto1, &[function, data])
        } else {
            self.int(H5Eset_auto2, &[DEFAULT, function, data])
        }
    }

    /// `None` for a negative result, which is how every function fails.
    fn long(&self, function: Symbol, arguments: &[i64]) -> Option<i64> {
        // SAFETY: each caller passes the function's arguments, and HDF5 checks identifiers itself.
        let result = unsafe { self.symbols.call(function, bytemuck::cast_slice(arguments)) }?;
        Some(result as i64).filter(|&it| it >= 0)
    }

    fn int(&self, function: Symbol, arguments: &[i64]) -> Option<i32> {
        // SAFETY: as above.
        unsafe { self.symbols.status(function, bytemuck::cast_slice(arguments)) }.filter(|&it| it >= 0)
    }

    /// The identifiers of version 1.8 have 32 bits, and later ones have their kind above those.
    fn given(&self, id: i64) -> Option<Open<'_>> {
        (id > u32::MAX.into()).then_some(Open(id, None, self))
    }

    fn open(&self, function: Symbol, arguments: &[i64], close: Symbol) -> Option<Open<'_>> {
        Some(Open(self.long(function, arguments)?, Some(close), self))
    }

    /// The attribute of this name, or without one the dataset of this name, or without either the object itself.
    fn object(&self, [place, name, attribute]: [i64; 3]) -> Option<Open<'_>> {
        let place = self.given(place)?;
        match (name, attribute) {
            (0, 0) => Some(place),
            (_, 0) => self.open(H5Dopen2, &[place.0, name, DEFAULT], H5Dclose),
            _ => self.open(H5Aopen_by_name, &[place.0, name, attribute, DEFAULT, DEFAULT], H5Aclose),
        }
    }

    fn is_dataset(object: &Open) -> bool {
        object.0 >> KIND_SHIFT == DATASET
    }

    fn space_of(&self, object: &Open) -> Option<Open<'_>> {
        self.open(if Self::is_dataset(object) { H5Dget_space } else { H5Aget_space }, &[object.0], H5Sclose)
    }

    fn type_of(&self, object: &Open) -> Option<Open<'_>> {
        self.open(if Self::is_dataset(object) { H5Dget_type } else { H5Aget_type }, &[object.0], H5Tclose)
    }

    pub fn points(&self, object: [i64; 3]) -> Option<i64> {
        self.long(H5Sget_simple_extent_npoints, &[self.space_of(&self.object(object)?)?.0])
    }

    /// Whether HDF5 can convert between an object's type and one in memory.
    pub fn converts(&self, [object, ty]: [i64; 2]) -> Option<bool> {
        let (stored, mut data) = (self.type_of(&self.given(object)?)?, 0usize);
        Some(self.long(H5Tfind, &[stored.0, ty, out(&mut data)]) != Some(0))
    }

    pub fn elements(&self, [ty]: [i64; 1]) -> Option<Elements> {
        self.decode(&self.given(ty)?, MAX_NESTING)
    }

    pub fn stored_elements(&self, object: [i64; 3]) -> Option<Elements> {
        self.decode(&self.type_of(&self.object(object)?)?, MAX_NESTING)
    }

    fn decode(&self, &Open(ty, ..): &Open, depth: u32) -> Option<Elements> {
        use Builtin::*;
        let (class, size) =
            (self.int(H5Tget_class, &[ty])?, self.long(H5Tget_size, &[ty]).filter(|&it| it > 0)?);
        let inner = |function, arguments: &[i64]| {
            self.decode(&self.open(function, arguments, H5Tclose)?, depth.checked_sub(1)?)
        };
        let sized = |family: &[Builtin]| match family.iter().find(|it| it.size() as i64 == size) {
            Some(&builtin) => Elements::builtin(builtin),
            None => Some(Elements::bytes(size)),
        };
        match class {
            class::INTEGER if self.int(H5Tget_sign, &[ty])? == 0 => sized(&[UInt8, UInt16, UInt32, UInt64]),
            class::INTEGER => sized(&[Int8, Int16, Int32, Int64]),
            class::BITFIELD | class::ENUM => sized(&[Int8, Int16, Int32, Int64]).map(Elements::signless),
            class::FLOAT => sized(&[Float16, Float32, Float64, Float128]),
            class::COMPLEX => sized(&[Complex64, Complex128, Complex256]),
            class::STRING if self.int(H5Tis_variable_str, &[ty])? != 0 => {
                Some(Elements::scalars(Class::Address, 8, 1, Elements::STRING))
            }
            class::STRING => Some(Elements {
                name: "fixed-length string",
                is_text: true,
                ..Elements::scalars(Class::Char, 1, size, "char")
            }),
            class::VLEN => Elements::sequence("hvl_t"),
            class::ARRAY => {
                let base = inner(H5Tget_super, &[ty])?;
                Some(Elements { pieces: size / base.stride, name: "array type", ..base })
            }
            class::COMPOUND => {
                let member = |index: i32| {
                    let arguments = [ty, index.into()];
                    Some((
                        self.long(H5Tget_member_offset, &arguments)?,
                        1,
                        inner(H5Tget_member_type, &arguments)?,
                    ))
                };
                Elements::record(
                    (0..self.int(H5Tget_nmembers, &[ty])?).map(member).collect::<Option<_>>()?,
                    size,
                    "compound type",
                )
            }
            _ => Some(Elements::bytes(size)),
        }
    }

    /// The elements in memory of a dataset's read or write. `None` also where HDF5 refuses the selections.
    pub fn selection(&self, [dataset, memory, file]: [i64; 3]) -> Option<Shape> {
        let dataset = self.given(dataset).filter(Self::is_dataset)?;
        let file = if file == ALL { self.space_of(&dataset)? } else { self.given(file)? };
        let count = |space: &Open| {
            self.int(H5Sselect_valid, &[space.0]).filter(|&is_valid| is_valid != 0)?;
            self.long(H5Sget_select_npoints, &[space.0])
        };
        let points = count(&file)?;
        let memory = match memory {
            BLOCK => return Shape::array(points),
            ALL => file,
            _ => self.given(memory).filter(|it| count(it) == Some(points))?,
        };
        match self.int(H5Sget_select_type, &[memory.0])? {
            kind @ (selected::POINTS | selected::HYPERSLABS) if points > 0 => {
                self.scattered(memory.0, kind, points)
            }
            _ => Shape::array(points),
        }
    }

    fn scattered(&self, space: i64, kind: i32, points: i64) -> Option<Shape> {
        let [mut lengths, mut low, mut high]: [Coordinates; 3] = [[0; _]; _];
        let rank = Some(self.int(H5Sget_simple_extent_ndims, &[space])? as usize)
            .filter(|it| (1..=MAX_RANK).contains(it))?;
        self.int(H5Sget_simple_extent_dims, &[space, out(&mut lengths), 0])?;
        // Only the bounds include the offset that `H5Soffset_simple` gives to a selection.
        self.int(H5Sget_select_bounds, &[space, out(&mut low), out(&mut high)])?;
        let pitch =
            |axis: usize| lengths[axis + 1..rank].iter().try_fold(1i64, |all, &it| all.checked_mul(it));
        let pitches = (0..rank).map(pitch).collect::<Option<Vec<_>>>()?;
        let position = |place: &[i64]| {
            place.iter().zip(&pitches).try_fold(0i64, |all, it| all.checked_add(it.0.checked_mul(*it.1)?))
        };
        if kind == selected::HYPERSLABS && self.int(H5Sis_regular_hyperslab, &[space])? != 0 {
            let [mut start, mut stride, mut count, mut block]: [Coordinates; 4] = [[0; _]; _];
            self.int(
                H5Sget_regular_hyperslab,
                &[space, out(&mut start), out(&mut stride), out(&mut count), out(&mut block)],
            )?;
            let axis = |at: usize| {
                (block[at] >= 0 && count[at] >= 0).then_some(())?;
                Some([
                    (block[at], pitches[at]),
                    (count[at], if count[at] > 1 { stride[at].checked_mul(pitches[at])? } else { 0 }),
                ])
            };
            let axes = (0..rank).rev().map(axis).collect::<Option<Vec<_>>>()?.concat().into();
            return Some(Shape::Grid { offset: position(&low)?, axes });
        }
        // A block is listed as its first and its last point.
        let (list, count, each) = match kind {
            selected::POINTS => (H5Sget_select_elem_pointlist, points, 1),
            _ => (H5Sget_select_hyper_blocklist, self.long(H5Sget_select_hyper_nblocks, &[space])?, 2),
        };
        if count > MAX_LISTED {
            return None;
        }
        let mut listed = vec![0i64; count as usize * each * rank];
        self.int(list, &[space, 0, count, out(&mut listed[..])])?;
        let corner =
            (0..rank).map(|axis| listed.chunks(rank).map(|it| it[axis]).min()).collect::<Option<Vec<_>>>()?;
        let shift = position(&low)? - position(&corner)?;
        Shape::ends(
            position(listed.chunks(rank).min()?)? + shift,
            position(listed.chunks(rank).max()?)? + shift,
        )
    }
}
