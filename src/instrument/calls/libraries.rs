//! What is particular to declared functions. The frame has one word for each declared parameter, whatever the call's own
//! arguments are, and its scratch words say what the pass sees of each ([`Seen`]).

use super::mpi::{source_words, vector_of};
use super::plan::{Check, Library, Operand, Planner};
use crate::llvm::Value;
use crate::source::declared::DeclaredCall;
use crate::source::marker::Markers;
use typeart_layout::Builtin;
use typeart_layout::abi::frame;
use typeart_layout::api::{Keeping, Passing, Seen};
use typeart_layout::call::Api;

const LIBRARY: Library = Library { api: Api::Declared, name: "declared", prefix: "", symbols: &[] };

/// The size of the string literal that this is the address of.
fn literal_size(argument: Value, markers: &Markers) -> Option<u64> {
    let place = Some(markers.look_through(argument)).filter(|it| it.is_global_variable() && it.is_local())?;
    let (scalar, count) = place.value_type().scalars();
    (place.name().starts_with(".str") && scalar.integer_bits() == Some(8)).then_some(count)
}

/// The type of an integer, or of the scalar variable that a pointer is the address of.
fn seen(argument: Value, markers: &Markers) -> Builtin {
    let place = markers.look_through(argument);
    let ty = match argument.ty() {
        ty if !ty.is_pointer() => ty,
        _ if place.is_alloca() && place.operand(0).integer() == Some(1) => place.allocated_type(),
        _ if literal_size(argument, markers).is_some() => return Builtin::Char,
        // A declared symbol may be a mere label, such as the start of a section.
        _ if place.is_global_variable() && !place.is_declaration() => place.value_type(),
        _ => return Builtin::Unknown,
    };
    match (ty.integer_bits(), ty.float_bits(), ty.halves().and_then(|half| half.float_bits())) {
        (Some(16), ..) => Builtin::Int16,
        (Some(32), ..) => Builtin::Int32,
        (Some(64), ..) => Builtin::Int64,
        (_, Some(32), _) => Builtin::Float32,
        (_, Some(64), _) => Builtin::Float64,
        (.., Some(32)) => Builtin::Complex64,
        (.., Some(64)) => Builtin::Complex128,
        _ => Builtin::Unknown,
    }
}

fn parameter_word(it: &DeclaredCall, parameter: usize) -> Operand {
    let (argument, declaration) = (it.argument(parameter), &it.function.declaration);
    match declaration.parameters[parameter].1 {
        _ if argument.ty().is_pointer() => Operand::Value(argument),
        Passing::Float(_) if declaration.reads(parameter) => {
            Operand::IsNonZero(it.positions[parameter].clone().map(|at| it.call.operand(at)).collect())
        }
        passing if argument.ty().integer_bits().is_some() => Operand::Integer {
            value: argument,
            is_signed: passing != Passing::Unsigned && argument.ty().integer_bits() > Some(1),
        },
        _ => Operand::Value(it.call.function().module().word(0)),
    }
}

pub fn plan(Planner { module, markers, witnesses, declared, lent, unit, plan, .. }: &mut Planner) {
    // A function of MPI, CUDA, HIP or OpenCL has its check already.
    let (taken, zero) = (plan.calls(), || Operand::Value(module.word(0)));
    for it in declared.iter().filter(|it| it.function.declaration.is_checked() && !taken.contains(&it.call)) {
        let (call, declaration) = (it.call, &it.function.declaration);
        let count = declaration.parameters.len();
        let seen = (0..count.min(Seen::ARGUMENTS)).fold(0u128, |all, at| {
            all | u128::from(Seen::code(seen(it.argument(at), markers))) << (Seen::BITS * at)
        });
        let mut words = vec![
            Operand::Value(module.word(seen as u64)),
            Operand::Value(module.word((seen >> u64::BITS) as u64)),
        ];
        words.extend((0..count).map(|parameter| parameter_word(it, parameter)));

        let arrays = declaration.buffers.iter().filter(|buffer| !buffer.is_scalar);
        let arrays: Vec<_> = arrays.map(|buffer| Some(it.positions[buffer.parameter()?].start)).collect();
        let witness = |at: usize| lent.get(&(call, at)).copied().or(witnesses.get(&(call, at)));
        let found: Vec<_> = arrays.iter().map(|&at| witness(at?)).collect();
        let ends = |pointer: Value| match literal_size(pointer, markers) {
            Some(size) => Some([Operand::Value(pointer), Operand::Offset(pointer, size)]),
            None => vector_of(pointer, markers).map(|it| [Operand::PointerAt(it), Operand::PointerAfter(it)]),
        };
        let vectors: Vec<_> = arrays.iter().map(|&at| ends(call.operand(at?))).collect();
        let (sources, flags) = source_words(call, found, vectors, unit);
        words.extend(sources);

        let keeps = matches!(declaration.keeping, Some(Keeping::Keeps { .. })) && !call.must_be_tail_call();
        let result = keeps.then(|| match call.ty().integer_bits() {
            Some(..=64) => Operand::Integer { value: call, is_signed: true },
            _ if call.ty().is_pointer() => Operand::Value(call),
            _ => zero(),
        });
        plan.checks.push(Check {
            arguments: count,
            flags,
            words: (frame::SCRATCH..).zip(words).collect(),
            result,
            declared: Some(it.function.clone()),
            ..Check::new(LIBRARY, call, &declaration.name, unit)
        });
    }
}
