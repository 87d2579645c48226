//! From a block to the outermost object that starts at an address in it.

use crate::memory::Block;
use crate::model::{Budget, Form, Member, Type};
use typeart_layout::{Kind, Shape};

/// An object, and how many of its kind lie from it to the end of its array.
#[derive(Clone, Copy)]
pub struct Run {
    pub ty: &'static Type,
    pub count: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Miss {
    /// Behind the last whole element.
    Outside,
    /// In padding, or inside a scalar.
    Misaligned,
}

#[inline(always)]
pub fn resolve(block: &Block, address: usize) -> Result<Run, Miss> {
    let offset = address - block.start;
    if offset == 0 {
        return Ok(Run { ty: block.ty, count: block.count() });
    }
    if block.shape == Shape::Flexible
        && let Some((start, tail)) = block.ty.tail()
        && offset >= start
    {
        return in_array(tail.ty(), (block.size - start) / tail.ty().size.max(1), offset - start, None);
    }
    in_array(block.ty, block.count(), offset, None)
}

/// There is a `budget` once the way has forked.
#[inline(always)]
fn in_array(
    mut ty: &'static Type,
    mut count: usize,
    mut offset: usize,
    budget: Option<&mut Budget>,
) -> Result<Run, Miss> {
    let mut beyond = Miss::Outside;
    loop {
        let index = offset.checked_div(ty.size).filter(|&index| index < count).ok_or(beyond)?;
        let inside = offset % ty.size;
        if inside == 0 {
            return Ok(Run { ty, count: count - index });
        }
        let member = if ty.is_disjoint {
            before(ty, inside).last().ok_or(Miss::Misaligned)?
        } else if let Some(member) = only_holder(ty, inside) {
            member
        } else {
            return in_object(ty, inside, budget).ok_or(Miss::Misaligned);
        };
        (ty, count, offset, beyond) = (member.ty(), member.count, inside - member.offset, Miss::Misaligned);
    }
}

/// The members that start at or before `offset`.
#[inline(always)]
fn before(ty: &Type, offset: usize) -> &[Member] {
    &ty.members[..ty.members.partition_point(|member| member.offset <= offset)]
}

/// The members whose bytes include `offset`, the last one first.
fn holders(ty: &Type, offset: usize) -> impl Iterator<Item = &Member> {
    before(ty, offset)
        .iter()
        .rev()
        .filter(move |member| !member.is_repeat && offset - member.offset < member.size())
}

#[inline(never)]
fn only_holder(ty: &Type, offset: usize) -> Option<&Member> {
    let mut holders = holders(ty, offset);
    holders.next().filter(|_| holders.next().is_none())
}

/// For a type in which several members, or none that is known, may hold the offset.
#[inline(never)]
fn in_object(ty: &'static Type, offset: usize, budget: Option<&mut Budget>) -> Option<Run> {
    let mut fresh = Budget::new();
    let budget = budget.unwrap_or(&mut fresh);
    let untyped = Run { ty: Type::bytes(), count: ty.size - offset };
    let in_member = |member: &Member| {
        let run =
            budget.branch(|budget| in_array(member.ty(), member.count, offset - member.offset, Some(budget)));
        run.map_or(Some(untyped), Result::ok)
    };
    let mut runs = holders(ty, offset).filter_map(in_member);
    match ty.form {
        Form::Named(Kind::Declaration) => Some(untyped),
        // Which member of a union is in use is not known, so they have to agree.
        Form::Named(Kind::Union) => runs.reduce(|a, b| match (a.ty.is(b.ty), a.count > b.count) {
            (true, true) => a,
            (true, false) => b,
            (false, _) => untyped,
        }),
        // An empty member may share its address with one that has data.
        _ => {
            let first = runs.next()?;
            let is_empty = |run: &Run| run.ty.form == Form::Named(Kind::Struct) && run.ty.members.is_empty();
            Some(if is_empty(&first) { runs.find(|run| !is_empty(run)).unwrap_or(first) } else { first })
        }
    }
}
