//! Allocatables and pointers. The driver has Flang allocate them all through Flang's library. After such a call the
//! array descriptor tells the runtime the block's size and type. The library frees them with an ordinary `free`.

use super::designator::{self, Variables};
use super::{builtin_in, template_of};
use crate::llvm::{Builder, Node, Opcode, Predicate, Value, dwarf};
use crate::memory::heap::note;
use crate::source::unit::Unit;
use foldhash::HashMap;
use std::iter::successors;
use typeart_layout::entry;
use typeart_layout::mpi::{Binding, FortranName};
use typeart_layout::{Builtin, Purpose, Site, TypeRef};

/// When a function of Flang's library has allocated the descriptor that it takes first.
#[derive(Clone, Copy)]
enum Allocates {
    IfStatusIsZero,
    Always,
    /// Assignment does so if the shape or the type differs.
    IfChanged,
}

/// How the names start of the intrinsic functions that allocate their result, as do those that end in `Dim`.
const TRANSFORMATIONS: &[&str] = &[
    "Cshift",
    "Eoshift",
    "Findloc",
    "Matmul",
    "Maxloc",
    "Minloc",
    "Pack",
    "Reshape",
    "Spread",
    "Transfer",
    "Transpose",
    "Unpack",
];

fn allocates(call: Value) -> Option<Allocates> {
    let is_transformation = |name: &str| {
        (TRANSFORMATIONS.iter().any(|start| name.starts_with(start)) || name.ends_with("Dim"))
            && !name.contains("Direct")
            && call.ty() == call.function().module().void()
    };
    Some(match call.called_value().name().strip_prefix("_FortranA")? {
        name if is_transformation(name) => Allocates::Always,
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

/// The earlier call that has put a type into the descriptor, by a part of its name.
fn preparation(call: Value, name: &str) -> Option<Value> {
    let earlier = successors(call.previous(), |it| it.previous()).filter(|it| it.calls("_FortranA"));
    let mut own =
        earlier.take_while(|it| allocates(*it).is_none() && it.arguments().next() == Some(call.operand(0)));
    own.find(|it| it.called_value().name().contains(name))
}

/// The type in `allocate(circle :: shape)`.
fn named_type(call: Value, described: &HashMap<String, Vec<Node>>) -> Option<Node> {
    let constant = preparation(call, "Derived")?.operand(1).name();
    let [node] = described.get(constant.split_once("EXdtX")?.1)?[..] else { return None };
    Some(node)
}

/// The type in `allocate(real(8) :: any)`, which Flang gives as the number of a category, and a kind.
fn named_intrinsic(call: Value) -> Option<Builtin> {
    use Builtin::*;
    if preparation(call, "InitCharacter").is_some() {
        return Some(Char);
    }
    let named = preparation(call, "InitIntrinsic")?;
    let kinds: &[(u64, Builtin)] = match named.operand(1).integer()? {
        0 => &[(1, Int8), (2, Int16), (4, Int32), (8, Int64), (16, Int128)],
        2 => &[(2, Float16), (3, BFloat16), (4, Float32), (8, Float64), (10, Float128), (16, Quad)],
        3 => &[(4, Complex64), (8, Complex128), (10, Complex256), (16, ComplexQuad)],
        5 => &[(1, Bool), (2, Logical16), (4, Logical32), (8, Logical64)],
        _ => &[],
    };
    Some(kinds.iter().find(|it| Some(it.0) == named.operand(2).integer()).map_or(Unknown, |it| it.1))
}

/// The debug information has `class(*)` as `integer`. This is the type that the statement gives to either.
fn given_type(call: Value, variables: &Variables, unit: &mut Unit) -> Option<TypeRef> {
    if let Some(builtin) = named_intrinsic(call) {
        return Some(TypeRef::Builtin(builtin));
    }
    let is_polymorphic = call.calls("_FortranAAssignPolymorphic");
    let source = if is_polymorphic { call } else { preparation(call, "ApplyMold")? }.operand(1);
    let store = source.users().find(|it| it.is(Opcode::LLVMStore) && it.operand(1) == source);
    match store.and_then(|it| template_of(it.operand(0))).filter(|it| !it.is_empty()) {
        Some(template) => Some(builtin_in(&template).map_or(TypeRef::BYTES, TypeRef::Builtin)),
        None => designator::of_descriptor(source, variables)
            .map(|it| unit.types.layout(designator::element_of(it.ty)).element)
            .or(is_polymorphic.then_some(TypeRef::BYTES)),
    }
}

pub fn instrument(function: Value, described: &HashMap<String, Vec<Node>>, unit: &mut Unit) {
    let variables: HashMap<_, _> =
        function.local_variables().iter().map(|it| (it.address, it.node)).collect();
    for call in function.instructions().filter(|it| it.callee().is_some()).collect::<Vec<_>>() {
        let name = call.called_value().name();
        if let Some(when) = allocates(call) {
            let target = designator::of_descriptor(call.operand(0), &variables);
            let (name, declared) = target.map(|it| (it.name, it.ty)).unwrap_or_default();
            let site = unit.site(Purpose::Heap, call.location(), &name);
            // This type is for listings. The descriptor has the last word.
            let ty = match named_type(call, described).or(designator::element_of(declared)) {
                Some(node) if node.facts().tag == dwarf::STRING => TypeRef::Builtin(Builtin::Char),
                node => unit.types.layout(node).element,
            };
            let may_be_any = ty == TypeRef::Builtin(Builtin::Int32);
            let ty = may_be_any.then(|| given_type(call, &variables, unit)).flatten().unwrap_or(ty);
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
