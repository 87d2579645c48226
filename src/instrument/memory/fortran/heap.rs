//! Allocatables and pointers. The driver has Flang allocate them all through Flang's library. After such a call the
//! array descriptor tells the runtime the block's size and type. The library frees them with an ordinary `free`.

use crate::llvm::{Builder, Predicate, Value};
use crate::memory::heap::note;
use crate::source::lvalue;
use crate::source::unit::Unit;
use std::collections::HashMap;
use typeart_layout::entry;
use typeart_layout::mpi::{Binding, FortranName};
use typeart_layout::{Purpose, Site};

/// When a function of Flang's library has allocated the descriptor that it takes first.
#[derive(Clone, Copy)]
enum Allocates {
    IfStatusIsZero,
    Always,
    /// Assignment does so if the shape or the type differs.
    IfChanged,
}

fn allocates(name: &str) -> Option<Allocates> {
    Some(match name.strip_prefix("_FortranA")? {
        "AllocatableAllocate" | "AllocatableAllocateSource" | "PointerAllocate" | "PointerAllocateSource" => {
            Allocates::IfStatusIsZero
        }
        "CopyInAssign" => Allocates::Always,
        "Assign" | "AssignExplicitLengthCharacter" | "AssignPolymorphic" | "AssignTemporary" => {
            Allocates::IfChanged
        }
        _ => return None,
    })
}

pub fn instrument(function: Value, unit: &mut Unit) {
    let variables: HashMap<_, _> =
        function.local_variables().iter().map(|it| (it.address, it.node)).collect();
    for call in function.instructions().filter(|it| it.callee().is_some()).collect::<Vec<_>>() {
        let name = call.called_value().name();
        if let Some(when) = allocates(&name) {
            let descriptor = call.operand(0);
            let global = || descriptor.is_global_variable().then(|| descriptor.described())?;
            let variable = variables.get(&descriptor).copied().or_else(global);
            let name =
                lvalue::pointer_name_at(descriptor, &|it| variables.get(&it).copied()).unwrap_or_default();
            let site = unit.site(Purpose::Heap, call.location(), &name);
            // This type is for listings. The descriptor has the last word.
            let ty = unit.types.layout(variable.and_then(|variable| variable.facts().base)).element;
            record(call, when, &Site { ty, ..site }, unit);
        } else if matches!(&*name, "_FortranAAllocatableDeallocate" | "_FortranAPointerDeallocate") {
            let (builder, site) =
                (Builder::before(call), unit.site(Purpose::Free, call.location(), "deallocate"));
            note(&builder, entry::FORTRAN_RELEASE, &[call.operand(0), unit.id(&builder, &site)]);
        } else if let Some(procedure) = super::mpi_procedure(call)
            && call.arguments().all(|argument| argument.ty().is_pointer())
        {
            mpi_memory(call, &procedure, unit);
        }
    }
}

fn record(call: Value, when: Allocates, site: &Site, unit: &mut Unit) {
    let (before, after) = (Builder::before(call), Builder::after(call));
    let (module, descriptor) = (before.module, call.operand(0));
    let (descriptor, earlier) = match when {
        Allocates::Always => (descriptor, module.word(0)),
        Allocates::IfStatusIsZero => (if_zero(&after, call, descriptor), module.word(0)),
        Allocates::IfChanged => {
            let shape = before.call_runtime(entry::FORTRAN_SHAPE, &[descriptor]);
            shape.called_value().only_takes_notes();
            (descriptor, shape)
        }
    };
    note(&after, entry::FORTRAN_RECORD, &[descriptor, earlier, unit.id(&after, site)]);
}

/// The pointer if the status is 0, and else null.
fn if_zero(builder: &Builder, status: Value, pointer: Value) -> Value {
    builder.select(
        builder.compare(Predicate::LLVMIntEQ, status, status.ty().zero()),
        pointer,
        pointer.ty().zero(),
    )
}

/// `MPI_Alloc_mem` and `MPI_Free_mem`. A pointer of any type may be associated with such a block, so it is
/// bytes.
fn mpi_memory(call: Value, procedure: &FortranName, unit: &mut Unit) {
    match (&*procedure.function, &call.arguments().collect::<Vec<_>>()[..]) {
        ("MPI_Alloc_mem", &[size, _, result, status, ..]) => {
            let (builder, site) = (Builder::after(call), unit.site(Purpose::Heap, call.location(), ""));
            let module = builder.module;
            let block = builder.freeze(builder.load(module.pointer(), result));
            // Without an `ierror`, the program goes on as after success.
            let has_status = builder.compare(Predicate::LLVMIntNE, status, status.ty().zero());
            let status = builder.load(module.int(32), builder.select(has_status, status, size));
            let block = builder.select(has_status, if_zero(&builder, status, block), block);
            let size = builder.load(module.int(64), size);
            note(&builder, entry::RECORD, &[block, size, unit.id(&builder, &site)]);
        }
        ("MPI_Free_mem", &[block, _, ..]) => {
            let site = unit.site(Purpose::Free, call.location(), "MPI_Free_mem");
            let builder = Builder::before(call);
            let is_described = procedure.binding == Binding::Descriptors;
            let block = if is_described { builder.load(builder.module.pointer(), block) } else { block };
            note(&builder, entry::FORGET, &[block, unit.id(&builder, &site)]);
        }
        _ => {}
    }
}
