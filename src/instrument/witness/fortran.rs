//! Witnesses in a module from Flang, which has no markers. Both kinds show in what is done with array descriptors.
//!
//! - `c_f_pointer` fills a descriptor with an address that was an integer, and a Cray pointer has Flang's library do
//!   so. Each is a view.
//! - A buffer whose address comes from a variable's descriptor has that variable as its witness. A dummy argument is
//!   none, since old programs declare it with any type.

use super::{Arguments, Pointee, Witness, Witnesses};
use crate::llvm::{Builder, Module, Node, Opcode, Value};
use crate::memory::fortran::{Described, builtin_in, mpi_procedure, template_of};
use crate::source::unit::Unit;
use foldhash::HashMap;
use std::cell::LazyCell;
use typeart_layout::mpi::Binding;
use typeart_layout::{Shape, TypeRef};

/// How many copies of a descriptor are followed back.
const COPIES: u32 = 6;

fn element_of(template: &[Value], derived: impl FnOnce(&str) -> Option<Node>) -> Option<Pointee> {
    if let Some(builtin) = builtin_in(template) {
        return Some(Pointee::Builtin(builtin));
    }
    let symbol = template.iter().find(|field| field.is_global())?.name();
    Some(Pointee::Described(Some(derived(symbol.split_once("EXdtX")?.1)?)))
}

/// The variable that a descriptor is, or is a copy or a section of.
fn variable_of(descriptor: Value, variables: &HashMap<Value, Node>, copies: u32) -> Option<Node> {
    let further = |source| variable_of(source, variables, copies.checked_sub(1)?);
    if descriptor.is_global_variable() {
        return descriptor.described();
    }
    // An array that is not contiguous is passed as a copy, of the same type.
    if descriptor.is(Opcode::LLVMPHI) {
        return descriptor.operands().find_map(further);
    }
    variables.get(&descriptor).copied().or_else(|| {
        let fills = |user: &Value| user.calls("llvm.memcpy.") && user.operand(0) == descriptor;
        match descriptor.users().filter(fills).collect::<Vec<_>>()[..] {
            [] => further(descriptor_of(address_in(descriptor)?)?),
            [copy] => further(copy.operand(1)),
            _ => None,
        }
    })
}

/// The address in a descriptor that Flang has made for a section or a call. It stores such a descriptor whole, with the
/// address inserted last.
fn address_in(descriptor: Value) -> Option<Value> {
    let fills = |user: &Value| user.is(Opcode::LLVMStore) && user.operand(1) == descriptor;
    let [store] = descriptor.is_alloca().then(|| descriptor.users().filter(fills).collect::<Vec<_>>())?[..]
    else {
        return None;
    };
    store.operand(0).is(Opcode::LLVMInsertValue).then(|| store.operand(0).operand(1))
}

/// The descriptor that an address is computed from.
fn descriptor_of(mut address: Value) -> Option<Value> {
    while address.is(Opcode::LLVMGetElementPtr) {
        address = address.operand(0);
    }
    let field = address.is(Opcode::LLVMLoad).then(|| address.operand(0))?;
    let is_first =
        field.is(Opcode::LLVMGetElementPtr) && field.operands().skip(1).all(|it| it.integer() == Some(0));
    Some(if is_first { field.operand(0) } else { field })
}

fn witness_of(
    call: Value,
    descriptor: Value,
    variables: &HashMap<Value, Node>,
    unit: &mut Unit,
) -> Option<Witness> {
    let variable = variable_of(descriptor, variables, COPIES)?.facts();
    // In a derived type, the descriptor or the buffer may be that of a component.
    let TypeRef::Builtin(builtin) = unit.types.layout(variable.base).element else { return None };
    let witness = Witness {
        location: call.location(),
        ty: Pointee::Builtin(builtin),
        name: variable.name.get().into(),
        shape: Shape::Array,
    };
    (variable.argument == 0).then_some(witness)
}

impl Witnesses {
    pub fn read_fortran(&mut self, module: Module, described: &Described, unit: &mut Unit) -> Arguments {
        let mut arguments = Arguments::default();
        for function in module.definitions() {
            let variables: LazyCell<HashMap<_, _>, _> =
                LazyCell::new(|| function.local_variables().iter().map(|it| (it.address, it.node)).collect());
            for at in function.instructions().collect::<Vec<_>>() {
                let ty = if at.is(Opcode::LLVMInsertValue) && at.operand(1).is(Opcode::LLVMIntToPtr) {
                    template_of(at).and_then(|it| {
                        element_of(&it, |name| described.by_name().get(name)?.first().copied())
                    })
                } else if at.calls("_FortranAPointerAssociateScalar") {
                    variable_of(at.operand(0), &variables, 0).map(|it| Pointee::Described(it.facts().base))
                } else {
                    None
                };
                if let Some(ty) = ty {
                    let witness =
                        Witness { location: at.location(), ty, name: String::new(), shape: Shape::Array };
                    self.view(&Builder::before(at), at.operand(1), witness);
                } else if let Some(procedure) = mpi_procedure(at) {
                    let found = |(index, argument)| {
                        let is_described = procedure.binding == Binding::Descriptors;
                        let descriptor = if is_described { argument } else { descriptor_of(argument)? };
                        Some(((at, index), witness_of(at, descriptor, &variables, unit)?))
                    };
                    arguments.extend(at.arguments().enumerate().filter_map(found));
                }
            }
        }
        arguments
    }
}
