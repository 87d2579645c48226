//! Names the variable or component whose descriptor is at an address, as in `g%u`, by reading Flang's code backwards.

use crate::llvm::{Facts, Node, Opcode, Value, dwarf};
use crate::source::describe::fortran::has_constant_shape;
use foldhash::HashMap;

/// How many loads, copies and offsets are followed.
const MAX_STEPS: usize = 32;

pub type Variables = HashMap<Value, Node>;

/// A variable or a component, without subscripts.
pub struct Designator {
    pub name: String,
    pub ty: Option<Node>,
}

/// What an array holds or a scalar pointer points to. Any other type stays.
pub fn element_of(mut ty: Option<Node>) -> Option<Node> {
    while let Some(facts) = ty.map(Node::facts).filter(|it| matches!(it.tag, dwarf::ARRAY | dwarf::POINTER)) {
        ty = facts.base;
    }
    ty
}

pub fn components(ty: Option<Node>) -> impl Iterator<Item = Facts> {
    let derived = element_of(ty).map(Node::facts).filter(|facts| facts.tag == dwarf::STRUCTURE);
    Node::items(derived.and_then(|facts| facts.elements)).into_iter().flatten().map(Node::facts)
}

impl Designator {
    /// The component that has this byte of an element, and the byte's offset in it.
    fn component(&self, offset: u64) -> Option<(Self, u64)> {
        let holds = |it: &Facts| (it.offset_bits..it.offset_bits + it.size_bits).contains(&(offset * 8));
        let component = components(self.ty).find(holds)?;
        let name = format!("{}%{}", self.name, component.name.get());
        Some((Self { name, ty: component.base }, offset - component.offset_bits / 8))
    }

    /// The descriptor that lies so far into this object. In a global's address, all steps are folded into one.
    fn descriptor_at(self, offset: u64) -> Option<Self> {
        let facts = self.ty?.facts();
        if facts.tag != dwarf::STRUCTURE && !(facts.tag == dwarf::ARRAY && has_constant_shape(&facts)) {
            return (offset == 0).then_some(self);
        }
        let end = components(self.ty).map(|it| (it.offset_bits + it.size_bits) / 8).max()?;
        // A type that holds a descriptor is aligned as an address.
        let (component, rest) = self.component(offset.checked_rem(end.next_multiple_of(8))?)?;
        component.descriptor_at(rest)
    }
}

fn variable_at(address: Value, variables: &Variables) -> Option<Designator> {
    let variable =
        if address.is_global_variable() { address.described() } else { variables.get(&address).copied() };
    variable.map(Node::facts).map(|facts| Designator { name: facts.name.get().into(), ty: facts.base })
}

fn object_at(address: Value, variables: &Variables, steps: usize) -> Option<Designator> {
    if let Some(variable) = variable_at(address, variables) {
        return Some(variable);
    }
    let steps = steps.checked_sub(1)?;
    if address.is_alloca() {
        let fills = |user: &Value| user.calls("llvm.memcpy.") && user.operand(0) == address;
        return descriptor_at(address.users().find(fills)?.operand(1), variables, steps);
    }
    if address.is_constant() {
        return object_at(address.operands().next()?, variables, steps)?
            .descriptor_at(address.field_offset()?);
    }
    if address.is(Opcode::LLVMLoad) {
        let target = object_at(address.operand(0), variables, steps)?;
        return Some(Designator { ty: element_of(target.ty), ..target });
    }
    let outer =
        address.is(Opcode::LLVMGetElementPtr).then(|| object_at(address.operand(0), variables, steps))??;
    // Flang names the types of its derived types, and not those of descriptors.
    if address.operands().count() > 2 && address.element_type().to_text().starts_with('%') {
        return Some(outer.component(address.field_offset()?)?.0);
    }
    Some(outer)
}

fn descriptor_at(address: Value, variables: &Variables, steps: usize) -> Option<Designator> {
    let object = object_at(address, variables, steps)?;
    if address.is_global_variable() { object.descriptor_at(0) } else { Some(object) }
}

pub fn of_descriptor(address: Value, variables: &Variables) -> Option<Designator> {
    descriptor_at(address, variables, MAX_STEPS)
}
