//! What a type holds at any depth, worked out once so that no question has to walk it.
//!
//! The pass limits how deeply one unit's types nest. But a definition from one unit completes a declaration
//! of another, which can make a chain of any length, or a cycle. Such a completion is refused, so that no type
//! ever nests more than [`MAX_NESTING`] deep.

use super::{Form, Type};
use std::collections::{BTreeMap, VecDeque};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use typeart_layout::{Builtin, Kind, MAX_NESTING};

/// A depth, with flags above it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Summary(u32);

const DATA: u32 = 1 << 30;
const POINTERS: u32 = 1 << 31;
const FLAGS: u32 = DATA | POINTERS;

impl Summary {
    pub const fn of(form: Form) -> Self {
        use Builtin::*;
        Self(match form {
            Form::Named(Kind::Struct) => 0,
            Form::Named(Kind::Declaration) | Form::Builtin(Pointer | VtablePointer | Void | NullPointer) => {
                FLAGS
            }
            _ => DATA,
        })
    }

    pub fn holding(self, member: Self) -> Self {
        Self((self.0 | member.0) & FLAGS | self.depth().max(member.depth() + 1))
    }

    fn depth(self) -> u32 {
        self.0 & !FLAGS
    }

    pub fn is_too_deep(self) -> bool {
        self.depth() > MAX_NESTING
    }

    pub const fn shared(self) -> AtomicU32 {
        AtomicU32::new(self.0)
    }
}

impl Type {
    pub(super) fn summary(&self) -> Summary {
        Summary(self.summary.load(Relaxed))
    }

    /// False for a struct of nothing but empty structs.
    pub fn holds_data(&self) -> bool {
        self.summary().0 & DATA != 0
    }

    pub fn may_hold_pointers(&self) -> bool {
        self.summary().0 & POINTERS != 0
    }
}

/// For each type that is not settled, by its id: those that hold it or that it completes.
pub struct Holders(BTreeMap<i32, Vec<&'static Type>>);

impl Holders {
    pub const fn new() -> Self {
        Self(BTreeMap::new())
    }

    pub fn note(&mut self, holder: &'static Type, held: &Type) {
        if !held.is_settled {
            let holders = self.0.entry(held.id).or_default();
            if !holders.last().is_some_and(|last| last.is(holder)) {
                holders.push(holder);
            }
        }
    }

    /// Updates the summaries for a declaration that is to stand for `definition`, or to be opaque again if
    /// that is itself. Changes none, and returns false, if some type would nest too deeply.
    pub fn redefine(&mut self, declaration: &'static Type, definition: &'static Type) -> bool {
        self.note(declaration, definition);
        let mut changed = BTreeMap::<i32, (&Type, Summary)>::new();
        let mut pending = VecDeque::from([declaration]);
        while let Some(ty) = pending.pop_front() {
            let current = |ty: &Type| changed.get(&ty.id).map_or(ty.summary(), |it| it.1);
            let actual = if ty.is(declaration) { definition } else { ty.actual() };
            let members = ty.members.iter().map(|member| current(member.declared));
            let summary = if actual.is(ty) {
                members.fold(Summary::of(ty.form), Summary::holding)
            } else {
                current(actual)
            };
            if summary.is_too_deep() {
                return false;
            }
            if summary != current(ty) {
                changed.insert(ty.id, (ty, summary));
                pending.extend(self.0.get(&ty.id).into_iter().flatten());
            }
        }
        changed.into_values().for_each(|(ty, summary)| ty.summary.store(summary.0, Relaxed));
        true
    }
}

/// Bounds the time and the stack of a search among members that overlap, whose paths can double at each
/// level. It cannot remember where it has been, since queries do not allocate.
pub struct Budget {
    steps: u32,
    depth: u32,
}

impl Budget {
    pub const fn new() -> Self {
        Self { steps: 2048, depth: 24 }
    }

    /// Follows one of several members. `None` if the budget has run out.
    #[inline(always)]
    pub fn branch<T>(&mut self, search: impl FnOnce(&mut Self) -> T) -> Option<T> {
        (self.steps, self.depth) = (self.steps.checked_sub(1)?, self.depth.checked_sub(1)?);
        let found = search(self);
        self.depth += 1;
        Some(found)
    }
}
