//! Names the variable or member at an address, by reading unoptimised code backwards beside its debug information.

use crate::llvm::{Facts, Node, Opcode, Value, dwarf};
use crate::source::describe::underlying;
use crate::source::naming;

/// How many loads and offsets are followed, as in `a->b->c`.
const MAX_STEPS: usize = 16;

/// The member that starts at this offset of a class or of one of its bases.
fn member_at(class: Option<Node>, offset: u64) -> Option<Facts> {
    let class = underlying(class).map(Node::facts).filter(naming::is_record)?;
    Node::items(class.elements).into_iter().flatten().map(Node::facts).find_map(|member| {
        let inside = offset.checked_sub(member.offset_bits / 8)?;
        match member.tag {
            dwarf::INHERITANCE if !member.has(dwarf::VIRTUAL) => member_at(member.base, inside),
            dwarf::MEMBER if inside == 0 && !member.has(dwarf::STATIC_MEMBER) => Some(member),
            _ => None,
        }
    })
}

/// `None` for what is no pointer or reference.
fn pointee(pointer: Option<Node>) -> Option<Option<Node>> {
    let facts = underlying(pointer)?.facts();
    matches!(facts.tag, dwarf::POINTER | dwarf::REFERENCE | dwarf::RVALUE_REFERENCE).then_some(facts.base)
}

/// What lies at an address: how far into an object of which type, and that object's name. What a pointer points to has
/// the pointer's name, and an element or a call's result has none.
struct Object {
    name: String,
    ty: Option<Node>,
    offset: u64,
}

impl Object {
    /// The first member that is no record. A compiler leaves out the step to a member at offset 0.
    fn leading(mut self) -> Self {
        while let Some(member) = member_at(self.ty, self.offset) {
            self = Self { name: member.name.get().into(), ty: member.base, offset: 0 };
        }
        self
    }

    fn name(self) -> Option<String> {
        Some(self.name).filter(|name| !name.is_empty() && name != "this" && !name.starts_with("__"))
    }
}

fn object_at(address: Value, variable_at: &dyn Fn(Value) -> Option<Node>, steps: usize) -> Option<Object> {
    let whole = |facts: Facts| Object { name: facts.name.get().into(), ty: facts.base, offset: 0 };
    if let Some(variable) =
        if address.is_global_variable() { address.described() } else { variable_at(address) }
    {
        return Some(whole(variable.facts()));
    }
    let unnamed = |ty| Object { name: String::new(), ty, offset: 0 };
    if let Some(callee) = address.callee() {
        return Some(unnamed(pointee(*callee.signature()?.first()?)?));
    }
    let inner = || object_at(address.operand(0), variable_at, steps.checked_sub(1)?);
    if address.is(Opcode::LLVMLoad) {
        let pointer = inner()?.leading();
        return Some(Object { ty: pointee(pointer.ty)?, ..pointer });
    }
    if address.is(Opcode::LLVMGetElementPtr) && address.field_offset().is_none() {
        let all = inner()?.ty;
        let array = underlying(all).map(Node::facts).filter(|facts| facts.tag == dwarf::ARRAY);
        return Some(unnamed(array.map_or(all, |array| array.base)));
    }
    let (step, outer) = (address.field_offset()?, inner()?);
    let offset = outer.offset.checked_add(step)?;
    // A step in bytes is a conversion to a base, unless it has been folded into a constant.
    if address.element_type().integer_bits().is_some() && !address.is_constant() {
        return Some(Object { offset, ..outer });
    }
    member_at(outer.ty, offset).map(whole)
}

pub fn name_at(address: Value, variable_at: &dyn Fn(Value) -> Option<Node>) -> Option<String> {
    object_at(address, variable_at, MAX_STEPS)?.name()
}

/// The same for an address that holds a pointer or a descriptor.
pub fn pointer_name_at(address: Value, variable_at: &dyn Fn(Value) -> Option<Node>) -> Option<String> {
    object_at(address, variable_at, MAX_STEPS)?.leading().name()
}
