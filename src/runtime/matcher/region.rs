//! A block's memory as nested regions, each of which can say which of its parts holds a byte.

use super::Rules;
use super::layout::{Class, REACH, Scalar};
use crate::memory::Block;
use crate::model::{Form, Member, Type};
use std::fmt::Write;
use typeart_layout::{Kind, Role, Shape};

#[derive(Clone, Copy)]
pub enum Contents {
    /// Raw storage, an opaque type, or bit-fields.
    Anything,
    Padding,
    Scalar(Scalar),
    /// A scalar again and again.
    Scalars(Scalar),
    /// A struct, a union or a vector, again and again.
    Array(&'static Type),
    Struct(&'static Type),
    Union(&'static Type),
    /// `head` from byte 0 to `split`, then `tail` up to byte `end`, and anything on either side.
    Block {
        head: &'static Type,
        split: i64,
        tail: &'static Type,
        end: i64,
    },
}

/// Offsets count from the start of the block.
#[derive(Clone, Copy)]
pub struct Region {
    pub start: i64,
    pub end: i64,
    pub contents: Contents,
    /// The member that the region is, if it is one.
    member: Option<&'static Member>,
}

impl Contents {
    #[inline]
    fn array(ty: &'static Type) -> Self {
        match (Scalar::of(ty), ty.form) {
            (Some(Scalar { class: Class::Byte | Class::Char, .. }), _) => Self::Anything,
            (Some(scalar), _) => Self::Scalars(scalar),
            // The second exists to align raw storage.
            (None, _) if ty.is_raw_storage() || ty.name() == "max_align_t" => Self::Anything,
            (None, Form::Named(Kind::Struct | Kind::Vector | Kind::Union)) if ty.size != 0 => Self::Array(ty),
            (None, _) => Self::Anything,
        }
    }
}

impl Region {
    fn new(start: i64, end: i64, contents: Contents) -> Self {
        Self { start, end, contents, member: None }
    }

    /// All of a block's bounds. Weak evidence counts only if `strict`: that is all of a weak block's type, and that of a
    /// presumed block beyond its first element, since `(double*)malloc(bytes)` may be carved into several arrays.
    #[inline]
    pub fn of(block: &Block, rules: Rules) -> Self {
        let (head, size, reach) = (block.ty, block.size as i64, block.reach());
        if rules.only_bounds || (block.site.is_weak() && !rules.strict) {
            return Self::new(reach.start, reach.end, Contents::Anything);
        }
        let whole = |ty: &Type, bytes: i64| bytes - bytes.checked_rem(ty.size as i64).unwrap_or(bytes);
        let (split, tail, end) = match (block.shape, head.tail()) {
            (Shape::Flexible, Some((split, tail))) => {
                let (split, tail) = (split as i64, tail.ty());
                (split, tail, split + whole(tail, size - split))
            }
            (Shape::Presumed, _) if head.is_record() || !rules.strict => {
                (0, head, size.min(head.size as i64))
            }
            _ => (0, head, whole(head, size)),
        };
        let plain = split == 0 && reach == (0..end);
        Self::new(
            reach.start,
            reach.end,
            if plain { Contents::array(tail) } else { Contents::Block { head, split, tail, end } },
        )
    }

    /// The size of what repeats in an array.
    #[inline]
    pub fn period(&self) -> Option<i64> {
        match self.contents {
            Contents::Scalars(scalar) => Some(scalar.size),
            Contents::Array(ty) => Some(ty.size as i64),
            _ => None,
        }
    }

    pub fn member(&self, member: &'static Member) -> Self {
        let start = self.start + member.offset as i64;
        let is_bits = matches!(member.role, Role::BitField(_));
        let contents = if is_bits { Contents::Anything } else { Contents::array(member.ty()) };
        Self { start, end: start.saturating_add(member.size() as i64), contents, member: Some(member) }
    }

    /// The part that holds `byte`. `None` if the region has no parts, or alternatives in their place.
    pub fn part(&self, byte: i64) -> Option<Self> {
        let element = |size: i64, contents| {
            let start = byte - (byte - self.start) % size;
            Self::new(start, start + size, contents)
        };
        Some(match self.contents {
            Contents::Anything | Contents::Padding | Contents::Scalar(_) | Contents::Union(_) => return None,
            Contents::Scalars(scalar) => element(scalar.size, Contents::Scalar(scalar)),
            Contents::Array(ty) if ty.form == Form::Named(Kind::Union) => {
                element(ty.size as i64, Contents::Union(ty))
            }
            Contents::Array(ty) => element(ty.size as i64, Contents::Struct(ty)),
            Contents::Struct(ty) => self.member_at(ty, byte),
            Contents::Block { .. } if byte < 0 => Self::new(self.start, 0, Contents::Anything),
            Contents::Block { head, split, .. } if byte < split => {
                Self::new(0, split, Contents::Struct(head))
            }
            Contents::Block { head, split, tail, end } if byte < end => Self {
                member: head.tail().filter(|_| split != 0).map(|(_, member)| member),
                ..Self::new(split, end, Contents::array(tail))
            },
            Contents::Block { end, .. } => Self::new(end, REACH, Contents::Anything),
        })
    }

    fn member_at(&self, ty: &'static Type, byte: i64) -> Self {
        let offset = (byte - self.start) as usize;
        let (before, after) =
            ty.members.split_at(ty.members.partition_point(|member| member.offset <= offset));
        let has_data = |member: &&Member| member.size() != 0 && member.ty().holds_data();
        let holder =
            before.iter().rev().filter(has_data).find(|member| offset - member.offset < member.size());
        let Some(holder) = holder else {
            // Raw storage that ends a struct may run on through its padding, as `small_vector`'s does.
            let last = before.iter().rfind(has_data).filter(|_| !after.iter().any(|it| has_data(&it)));
            let is_raw = last.is_some_and(|last| ends_in_raw_storage(last.ty()));
            return Self::new(byte, byte + 1, if is_raw { Contents::Anything } else { Contents::Padding });
        };
        let mut region = self.member(holder);
        // A later member may lie in the tail padding of a base.
        if let Some(next) = after.iter().find(has_data)
            && !matches!(holder.role, Role::BitField(_))
        {
            region.end = region.end.min(self.start + next.offset as i64);
        }
        region
    }

    /// This region and ever smaller ones around `byte`.
    fn around(self, byte: i64) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self), move |region| region.part(byte))
    }

    /// Whether the region says anything about this byte.
    pub fn is_typed_at(self, byte: i64) -> bool {
        let is_raw = |region: Self| region.around(byte).any(|it| matches!(it.contents, Contents::Anything));
        // As in `union { max_align_t aligner; char data[64]; }`.
        let has_raw_member = |region: Self| {
            let Contents::Union(ty) = region.contents else { return false };
            ty.members.iter().map(|member| region.member(member)).any(|it| byte < it.end && is_raw(it))
        };
        !is_raw(self) && !self.around(byte).any(has_raw_member)
    }

    pub fn splits_a_scalar(self, byte: i64) -> bool {
        let splits = |region: Self| matches!(region.contents, Contents::Scalar(_)) && region.start != byte;
        byte < self.end && self.around(byte).any(splits)
    }
}

/// Whether the type is characters, a union that has them first, or a struct that ends in such a type.
fn ends_in_raw_storage(ty: &'static Type) -> bool {
    let last = |ty: &&'static Type| {
        ty.members.last().filter(|_| ty.form == Form::Named(Kind::Struct)).map(Member::ty)
    };
    let innermost = std::iter::successors(Some(ty), last).last().unwrap_or(ty);
    !Region::new(0, innermost.size as i64, Contents::array(innermost)).is_typed_at(0)
}

/// What a block holds at one byte, in its user's words.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Held {
    pub ty: &'static str,
    /// How far into the scalar the byte lies.
    pub inside: i64,
    /// The way to the member, such as `cell.position[2]`. Empty outside a struct.
    pub member: String,
    /// From the start of the block's element.
    pub offset: i64,
}

impl Held {
    /// The members around a byte, outermost first, each with the index of its element there.
    pub fn members(block: &Block, byte: i64) -> impl Iterator<Item = (&'static Member, i64)> {
        let regions = Region::of(block, Rules { strict: true, ..Rules::default() }).around(byte);
        regions.filter_map(move |it| {
            it.member.map(|member| (member, (byte - it.start) / member.ty().size.max(1) as i64))
        })
    }

    pub fn at(block: &Block, byte: i64) -> Self {
        let offset = if block.shape == Shape::Flexible { byte } else { byte % block.ty.size as i64 };
        let mut held = Self { ty: block.ty.name(), offset, ..Self::default() };
        for region in Region::of(block, Rules { strict: true, ..Rules::default() }).around(byte) {
            if let Some(member) = region.member {
                held.ty = member.ty().name();
                if member.role != Role::Base && !member.name.is_empty() {
                    let dot = if held.member.is_empty() { "" } else { "." };
                    let _ = write!(held.member, "{dot}{}", member.name);
                }
                if member.role == Role::Array {
                    let _ =
                        write!(held.member, "[{}]", (byte - region.start) / member.ty().size.max(1) as i64);
                }
            }
            match region.contents {
                Contents::Padding => held.ty = "padding",
                Contents::Scalar(_) => held.inside = byte - region.start,
                _ => {}
            }
        }
        held
    }
}
