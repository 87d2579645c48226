//! The layout of one element of a buffer.

use super::shape::Shape;
use crate::matcher::{Class, Cohesion, Layout, Part, Run, Scalar};
use crate::model::Type;
use std::sync::Arc;
use typeart_layout::Builtin;
use typeart_layout::api::Item;

/// One element is `pieces` of `piece`, as a complex number is two floats.
#[derive(Clone)]
pub struct Elements {
    pub piece: Arc<Layout>,
    pub pieces: i64,
    /// Of one piece.
    pub stride: i64,
    pub name: &'static str,
    /// They are characters that certainly do not stand for the bytes of something else.
    pub is_text: bool,
}

impl Elements {
    /// The name of a string of variable length.
    pub const STRING: &str = "char*";

    pub fn scalars(class: Class, size: i64, pieces: i64, name: &'static str) -> Self {
        Self {
            piece: Layout::scalar(Scalar { class, size, name }).into(),
            pieces,
            stride: size,
            name,
            is_text: false,
        }
    }

    pub fn bytes(count: i64) -> Self {
        Self::scalars(Class::Byte, 1, count, "byte")
    }

    pub fn builtin(builtin: Builtin) -> Option<Self> {
        let Scalar { class, size, name } = Scalar::of(Type::from_id(builtin.id())?)?;
        // Fortran keeps an address in an integer.
        let class = if class == Class::Pointer { Class::Address } else { class };
        Some(if class == Class::Byte {
            Self::bytes(1)
        } else {
            Self::scalars(class, size, builtin.size() as i64 / size, name)
        })
    }

    /// The same, where an integer may have either sign.
    pub fn signless(self) -> Self {
        let Scalar { class, size, name } = self.piece.first_scalar();
        let is_integer = matches!(class, Class::Signed | Class::Unsigned);
        if is_integer { Self::scalars(Class::Integer, size, self.pieces, name) } else { self }
    }

    /// A length and a pointer, which stand for a list of any length.
    pub fn sequence(name: &'static str) -> Option<Self> {
        let (length, items) = (Self::builtin(Builtin::UInt64)?.signless(), Self::builtin(Builtin::Pointer)?);
        Self::record(vec![(0, 1, length), (8, 1, items)], 16, name)
    }

    /// `members` has the offset, the count and the type of each.
    pub fn record(members: Vec<(i64, i64, Self)>, size: i64, name: &'static str) -> Option<Self> {
        let part = |(offset, count, it): (i64, i64, Self)| {
            Some(Part { offset, count: count.checked_mul(it.pieces)?, stride: it.stride, item: it.piece })
        };
        let piece =
            Layout::of(members.into_iter().map(part).collect::<Option<Vec<_>>>()?, Cohesion::Rigid)?.into();
        Some(Self { piece, pieces: 1, stride: size, name, is_text: false })
    }

    /// An integer has a sign only where the call names it. `blas_bytes` is `None` if the library has not shown it.
    pub fn of(item: &'static Item, has_sign: bool, blas_bytes: Option<u8>) -> Option<Self> {
        match (item, blas_bytes) {
            (Item::Builtin(builtin), _) if has_sign => Self::builtin(*builtin),
            (Item::Builtin(builtin), _) => Self::builtin(*builtin).map(Self::signless),
            (Item::BlasInteger, Some(8)) => Self::builtin(Builtin::Int64).map(Self::signless),
            (Item::BlasInteger, Some(_)) => Self::builtin(Builtin::Int32).map(Self::signless),
            (Item::BlasInteger, None) => Some(Self { name: "int", ..Self::bytes(4) }),
            (Item::BlasLogical, bytes) => {
                Some(Self { name: "logical", ..Self::bytes(bytes.unwrap_or(4).into()) })
            }
            (Item::Struct(it), _) => {
                let members = it
                    .fields
                    .iter()
                    .map(|it| Some((it.offset, it.count, Self::of(&it.item, has_sign, None)?)));
                Self::record(members.collect::<Option<_>>()?, it.size, &it.name)
            }
        }
    }

    /// So many elements with no gaps between them.
    #[inline(always)]
    pub fn row(&self, count: i64) -> Run<'_> {
        Run { offset: 0, count: count.saturating_mul(self.pieces), stride: self.stride, item: &self.piece }
    }

    /// Just the elements of a shape.
    pub fn layout(&self, shape: &Shape) -> Option<Layout> {
        let (size, (offset, axes)) = (self.stride.checked_mul(self.pieces)?, shape.grid());
        let (offset, item) = (offset.checked_mul(size)?, self.piece.clone());
        let first =
            Layout::of([Part { offset, count: self.pieces, stride: self.stride, item }], Cohesion::Rigid)?;
        axes.into_iter().try_fold(first, |inner, (count, step)| {
            Layout::of(
                [Part { offset: 0, count, stride: step.checked_mul(size)?, item: inner.into() }],
                Cohesion::Rigid,
            )
        })
    }
}
