//! Follows a fresh pointer through unoptimised code to the conversions that give it a type.
//!
//! ```c
//! void* raw = malloc(size);
//! double* values = (double*)raw;   // the block holds doubles
//! ```
//!
//! The walk passes through conditionals, pointer arithmetic and local `void*` variables. From a store to such a
//! variable it goes on at each load that the store reaches. It collects the conversions, of which in a chain of
//! casts the last counts, and the uses that have no type. [`judge`] then gives a type only if all conversions
//! agree and none can be bypassed: a function that converts its block on one path, and hands it on untyped on
//! another, has not said what the block is.

use super::allocators::{Action, Row};
use crate::llvm::{Block, Node, Opcode, Value, dwarf};
use crate::source::describe::{Types, underlying};
use crate::source::lvalue;
use crate::source::marker::{Fact, Markers};
use foldhash::{HashMap, HashSet};
use typeart_layout::TypeRef;

/// How many instructions one walk looks at. It keeps the time for a huge function linear.
const BUDGET: usize = 20_000;
/// How many copies of the pointer one walk follows, by recursion.
const MAX_COPIES: usize = 200;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pointee {
    /// The pointer is dropped, or only tested.
    Unused,
    /// The pointer is used, but no conversion gives it a type for certain.
    Untyped,
    Typed(TypeRef),
    /// As in `(T*)((char*)block + offset)`, where `marker` is the conversion. `is_shared` says that the start
    /// of the block is used too.
    Behind {
        marker: Value,
        ty: TypeRef,
        is_shared: bool,
    },
    /// The conversions disagree, or the walk ran out of its budget.
    Conflicting,
}

/// What a pointer has passed through on its way from the allocation.
#[derive(Clone, Copy, Default)]
struct Path {
    /// Pointer arithmetic.
    is_offset: bool,
    /// A `void*` variable.
    is_indirect: bool,
    /// A conditional, which may also yield another pointer.
    is_merged: bool,
}

struct Conversion {
    marker: Value,
    ty: TypeRef,
    path: Path,
}

#[derive(Default)]
struct Walk {
    conversions: Vec<Conversion>,
    /// Where the pointer is used without a type.
    untyped_uses: Vec<Value>,
    seen: HashSet<Value>,
    steps: usize,
}

/// One function's variables.
pub struct Flow<'a> {
    markers: &'a Markers,
    variables: HashMap<Value, Node>,
}

impl<'a> Flow<'a> {
    pub fn new(function: Value, markers: &'a Markers) -> Self {
        Self {
            markers,
            variables: function
                .local_variables()
                .iter()
                .map(|variable| (variable.address, variable.node))
                .collect(),
        }
    }

    pub fn of_result(&self, call: Value, types: &mut Types) -> Pointee {
        let mut walk = Walk::default();
        self.follow(call, Path::default(), &mut walk, types);
        judge(call, &walk, types)
    }

    /// For a call that writes the pointer to the `void*` at `slot`.
    pub fn of_slot(&self, call: Value, slot: Value, types: &mut Types) -> Pointee {
        let mut walk = Walk::default();
        if !self.is_untyped_variable(slot) {
            return Pointee::Untyped;
        }
        self.follow_variable(call, slot, Path::default(), &mut walk, types);
        Some(judge(call, &walk, types))
            .filter(|&pointee| pointee != Pointee::Unused)
            .unwrap_or(Pointee::Untyped)
    }

    /// Whether a call's result is converted and dereferenced on the spot, as in `*(double*)append(list, 1) = x`.
    pub fn is_used_up(&self, call: Value) -> bool {
        call.users().all(|user| self.markers.of(user).is_some() && is_only_peeked_at(user))
    }

    pub fn is_variable(&self, address: Value) -> bool {
        self.variables.contains_key(&address)
    }

    /// The name of the variable or member that holds a pointer at an address.
    pub fn name_at(&self, address: Value) -> Option<String> {
        lvalue::pointer_name_at(address, &|address| self.variables.get(&address).copied())
    }

    pub fn object_name_at(&self, address: Value) -> Option<String> {
        lvalue::name_at(address, &|address| self.variables.get(&address).copied())
    }

    /// The name of the variable that a value is stored in.
    pub fn receiver(&self, value: Value) -> Option<String> {
        value.users().find_map(|user| match user.opcode()? {
            Opcode::LLVMStore if user.operand(0) == value => self.name_at(user.operand(1)),
            _ => self.markers.of(user).and_then(|_| self.receiver(user)),
        })
    }

    /// A local `void*`, or one that Clang made for a statement expression.
    fn is_untyped_variable(&self, slot: Value) -> bool {
        let points_to_void = |variable: &Node| {
            let ty = underlying(variable.facts().base).map(Node::facts);
            ty.is_some_and(|ty| ty.tag == dwarf::POINTER && underlying(ty.base).is_none())
        };
        slot.is_alloca()
            && slot.allocated_type().is_pointer()
            && self.variables.get(&slot).is_none_or(points_to_void)
    }

    fn follow(&self, pointer: Value, path: Path, walk: &mut Walk, types: &mut Types) {
        if !walk.seen.insert(pointer) || walk.seen.len() > MAX_COPIES {
            walk.steps += if walk.seen.len() > MAX_COPIES { BUDGET } else { 0 };
            return;
        }
        for user in pointer.users() {
            match (user.opcode(), self.markers.of(user)) {
                (_, Some(marker)) if marker.fact == Fact::Convert => {
                    let (conversions, uses) = (walk.conversions.len(), walk.untyped_uses.len());
                    self.follow(user, path, walk, types);
                    let is_last = walk.conversions.len() == conversions;
                    if is_last || walk.untyped_uses.len() > uses {
                        walk.untyped_uses.truncate(uses);
                        walk.conversions.push(Conversion {
                            marker: user,
                            ty: types.layout(marker.first_type()).element,
                            path,
                        });
                    }
                }
                (Some(Opcode::LLVMGetElementPtr), _) => {
                    self.follow(user, Path { is_offset: true, ..path }, walk, types)
                }
                (Some(Opcode::LLVMPHI | Opcode::LLVMSelect), _) => {
                    self.follow(user, Path { is_merged: true, ..path }, walk, types)
                }
                (Some(Opcode::LLVMStore), _)
                    if user.operand(0) == pointer && self.is_untyped_variable(user.operand(1)) =>
                {
                    self.follow_variable(user, user.operand(1), path, walk, types);
                }
                (Some(Opcode::LLVMICmp), _) => {}
                _ if user.calls("llvm.") || Row::of(user).is_some_and(|row| row.action == Action::Free) => {}
                _ => walk.untyped_uses.push(user),
            }
        }
    }

    /// Follows the loads of `slot` that see what `definition` put there.
    fn follow_variable(
        &self,
        definition: Value,
        slot: Value,
        path: Path,
        walk: &mut Walk,
        types: &mut Types,
    ) {
        let (mut loads, mut visited) = (Vec::new(), HashSet::default());
        let mut pending: Vec<(Block, Option<Value>)> = vec![(definition.block(), definition.next())];
        // At -O0 nothing ends a variable's life, so the walk ends when it has found every load.
        let mut missing: HashSet<_> =
            slot.users().take(MAX_COPIES).filter(|it| it.is(Opcode::LLVMLoad)).collect();
        let has_more = slot.users().nth(MAX_COPIES).is_some();
        'walk: while let Some((block, first)) = pending.pop().filter(|_| walk.steps < BUDGET) {
            let mut is_live = true;
            for instruction in
                first.into_iter().flat_map(|first| std::iter::once(first).chain(first.following()))
            {
                walk.steps += 1;
                if missing.is_empty() && !has_more {
                    break 'walk;
                } else if instruction.is(Opcode::LLVMLoad) && instruction.operand(0) == slot {
                    missing.remove(&instruction);
                    loads.push(instruction);
                } else if instruction.operands().any(|operand| operand == slot) {
                    // It is overwritten, or its address is taken.
                    is_live = false;
                    break;
                }
            }
            let successors = block.successors().filter(|&next| is_live && visited.insert(next));
            pending.extend(successors.map(|next| (next, next.instructions().next())));
        }
        for load in loads {
            self.follow(load, Path { is_indirect: true, ..path }, walk, types);
        }
    }
}

/// Whether the pointer is only dereferenced at a constant offset, as in `*(int*)raw = 0`. Such code
/// often writes a header or a magic number, and says little about the rest of the block.
fn is_only_peeked_at(pointer: Value) -> bool {
    pointer.users().all(|user| match user.opcode() {
        Some(Opcode::LLVMLoad) => true,
        Some(Opcode::LLVMStore) => user.operand(0) != pointer,
        Some(Opcode::LLVMGetElementPtr) => user.operand(1).is_constant() && is_only_peeked_at(user),
        _ => false,
    })
}

/// Whether control can go from `start` through an untyped use to a return, past no conversion.
fn can_bypass(start: Block, walk: &Walk) -> bool {
    let converting: HashSet<_> =
        walk.conversions.iter().map(|conversion| conversion.marker.block()).collect();
    let reach = |from: Vec<Block>| {
        let (mut reached, mut pending) = (HashSet::default(), from);
        while let Some(block) = pending.pop() {
            if !converting.contains(&block) && reached.len() < BUDGET && reached.insert(block) {
                pending.extend(block.successors());
            }
        }
        reached
    };
    let before = reach(vec![start]);
    let uses = walk.untyped_uses.iter().map(|user| user.block()).filter(|block| before.contains(block));
    reach(uses.collect()).iter().any(|block| block.terminator().is(Opcode::LLVMRet))
}

fn judge(call: Value, walk: &Walk, types: &Types) -> Pointee {
    let conversions = &walk.conversions[..];
    match conversions {
        _ if walk.steps >= BUDGET => Pointee::Conflicting,
        [] if walk.untyped_uses.is_empty() => Pointee::Unused,
        [] => Pointee::Untyped,
        &[
            Conversion { marker, ty, path: Path { is_offset: true, is_indirect: false, is_merged: false } },
        ] => Pointee::Behind { marker, ty, is_shared: !walk.untyped_uses.is_empty() },
        [first, ..] if conversions.iter().any(|other| other.ty != first.ty || other.path.is_offset) => {
            // A buffer of characters stays one, whatever the program keeps further in.
            let mut at_start = conversions.iter().filter(|it| !it.path.is_offset).map(|it| it.ty);
            let raw = at_start.next().filter(|&ty| types.is_raw_storage(ty) && at_start.all(|it| it == ty));
            raw.map_or(Pointee::Conflicting, Pointee::Typed)
        }
        [first, ..] => {
            let is_weak =
                |conversion: &Conversion| conversion.path.is_indirect && is_only_peeked_at(conversion.marker);
            if conversions.iter().all(is_weak)
                || (!walk.untyped_uses.is_empty() && can_bypass(call.block(), walk))
            {
                return Pointee::Untyped;
            }
            Pointee::Typed(first.ty)
        }
    }
}
