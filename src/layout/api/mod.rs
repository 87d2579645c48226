//! Checked functions as data. [`read`] turns the text of docs/declarations.md into [`Declaration`]s. The pass stores
//! those that a unit calls in its object, as [`Linked`], and the runtime evaluates them.
//!
//! Objects outlive releases, so new variants go at the end of these enums, and a new field takes a new [`VERSION`].

pub mod catalogue;
mod expression;
mod read;
pub mod symbols;
#[cfg(test)]
mod tests;

pub use expression::{Answer, Ask, Cell, Expression, Function, LOOPS, Operator};
pub use read::{Error, MAX_BYTES, read};

use crate::Builtin;
use serde::{Deserialize, Serialize};

/// The first byte of a [`Linked`].
const VERSION: u8 = 1;

/// The type of one element.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Item {
    /// `void` is [`Builtin::Unknown`].
    Builtin(Builtin),
    /// As wide as the integers of the BLAS or LAPACK that is loaded.
    BlasInteger,
    BlasLogical,
    Struct(Box<Struct>),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Struct {
    pub name: String,
    pub size: i64,
    pub alignment: i64,
    pub fields: Vec<Field>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Field {
    pub name: String,
    pub offset: i64,
    pub count: i64,
    pub item: Item,
}

/// Code in the runtime that turns a library's handle into a layout.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Decoder {
    Hdf5,
    /// The type that a dataset or an attribute has in its file.
    Hdf5Stored,
    NetCdf,
    Mpi,
    MpiFortran,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Element {
    Fixed(Item),
    /// The value of the expression picks an item.
    Chosen(Expression, Vec<(i64, Item)>),
    Decoded(Decoder, Vec<Expression>),
}

/// Memory that a function uses.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Buffer {
    pub name: String,
    pub address: Expression,
    pub element: Element,
    pub extent: Expression,
    /// How many such buffers there are, if loop variable 0 numbers them.
    pub repeat: Option<Expression>,
    pub unused: Expression,
    pub needs_host: Expression,
    pub needs_device: Expression,
    pub is_const: bool,
    /// One number that is passed by reference.
    pub is_scalar: bool,
    /// It may be null.
    pub is_optional: bool,
    /// Only the function reads what it writes there.
    pub is_scratch: bool,
    /// See [`Keeping`].
    pub is_kept: bool,
}

/// How an argument is passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Passing {
    Signed,
    Unsigned,
    BlasInteger,
    /// The runtime learns only whether it is 0.
    Float(Builtin),
    /// An integer or a pointer.
    Handle,
    Pointer,
    /// A Fortran character, whose length may follow the other arguments.
    Text,
    /// A C++ reference.
    Reference,
}

/// A handle, such as FFTW's plan, holds on to the buffers that are marked as kept.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Keeping {
    /// The handle is evaluated after the call. If `is_deferred`, the call itself does not touch those buffers.
    Keeps {
        handle: Expression,
        is_from_malloc: bool,
        is_deferred: Expression,
    },
    Checks(Expression),
    Drops(Expression),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Allocation {
    /// The block has `bytes` times the product of the arguments at `factors`.
    Allocates {
        factors: Vec<u8>,
        bytes: u64,
        element: Builtin,
        is_from_malloc: bool,
    },
    Frees {
        block: u8,
        is_from_malloc: bool,
    },
}

/// What tells a library's function from one that only has its name: the file that defines it has one of these
/// names, or defines one of these symbols too.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Library {
    pub name: String,
    pub files: Vec<String>,
    pub companions: Vec<String>,
}

impl Library {
    pub fn may_have_namesakes(&self) -> bool {
        !self.files.is_empty() || !self.companions.is_empty()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Declaration {
    /// As the source has it. A Fortran name is in lower case.
    pub name: String,
    pub line: u32,
    pub is_fortran: bool,
    pub library: Library,
    pub parameters: Vec<(String, Passing)>,
    pub buffers: Vec<Buffer>,
    /// If one holds, the call touches no buffer.
    pub unless: Vec<Expression>,
    /// If one holds, the library answers with an error of its own. They are evaluated only on the way to a report.
    pub refusals: Vec<Expression>,
    pub keeping: Option<Keeping>,
    pub allocation: Option<Allocation>,
}

impl Declaration {
    /// Whether the runtime has anything to do at a call.
    pub fn is_checked(&self) -> bool {
        !self.buffers.is_empty() || self.keeping.is_some()
    }

    pub fn has_blas_integers(&self) -> bool {
        let is_blas =
            |it: &Buffer| matches!(it.element, Element::Fixed(Item::BlasInteger | Item::BlasLogical));
        self.parameters.iter().any(|it| it.1 == Passing::BlasInteger) || self.buffers.iter().any(is_blas)
    }

    /// Whether an expression has the value of this parameter in it.
    pub fn reads(&self, parameter: usize) -> bool {
        self.expressions().flat_map(Expression::parts).any(|it| *it == Expression::Argument(parameter as u8))
    }

    /// The outermost ones.
    fn expressions(&self) -> impl Iterator<Item = &Expression> {
        let keeping = self.keeping.iter().flat_map(|keeping| match keeping {
            Keeping::Keeps { handle, is_deferred, .. } => vec![handle, is_deferred],
            Keeping::Checks(handle) | Keeping::Drops(handle) => vec![handle],
        });
        self.buffers
            .iter()
            .flat_map(Buffer::expressions)
            .chain(&self.unless)
            .chain(&self.refusals)
            .chain(keeping)
    }
}

impl Buffer {
    /// The position of the parameter that is its address.
    pub fn parameter(&self) -> Option<usize> {
        if let Expression::Argument(index) = self.address { Some(index.into()) } else { None }
    }

    fn expressions(&self) -> impl Iterator<Item = &Expression> {
        let element = match &self.element {
            Element::Fixed(_) => &[],
            Element::Chosen(choice, _) => std::slice::from_ref(choice),
            Element::Decoded(_, arguments) => &arguments[..],
        };
        let always = [&self.address, &self.extent, &self.unused, &self.needs_host, &self.needs_device];
        always.into_iter().chain(&self.repeat).chain(element)
    }
}

/// A declaration as one function of a unit has it. The frame of a call leads to a table of words: their number, one
/// that the runtime may write, the address and the length of this record, and the address of each of `symbols` or 0.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Linked {
    pub declaration: Declaration,
    /// Of the function.
    pub symbol: String,
    /// The symbol has a suffix that stands for 64-bit integers.
    pub is_wide: bool,
    pub symbols: Vec<String>,
}

impl Linked {
    pub fn encode(&self) -> Vec<u8> {
        [vec![VERSION], crate::wire::payload(self)].concat()
    }

    /// `None` for one from a later release.
    pub fn decode(bytes: &[u8]) -> Option<Self> {
        postcard::from_bytes(bytes.strip_prefix(&[VERSION])?).ok()
    }
}

/// What the compiler sees of an argument: the type of an integer that is passed by value, or of the scalar variable
/// whose address is passed. The two scratch words of a frame have [`Self::BITS`] for each of the first arguments.
pub struct Seen;

impl Seen {
    pub const BITS: usize = 4;
    pub const ARGUMENTS: usize = 32;
    /// A type's code is its position. 0 says nothing, and `Char` stands for a string literal.
    pub const TYPES: &[Builtin] = {
        use Builtin::*;
        &[Unknown, Int16, Int32, Int64, Float32, Float64, Complex64, Complex128, Char]
    };

    pub fn code(ty: Builtin) -> u8 {
        Self::TYPES.iter().position(|&it| it == ty).unwrap_or(0) as u8
    }
}
