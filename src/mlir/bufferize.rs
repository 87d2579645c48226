//! From tensors to memrefs.
//!
//! MLIR's deallocation takes over all the memory of a function, and takes a memref that a call returns to be
//! the caller's. So it runs only on the functions that had tensors, with their own allocations set aside, and
//! only if each memref that they return is a new one, and they get none from a call.

use crate::failure::Result;
use crate::ir::{self, Op, Operations};
use crate::source::Source;
use melior::ir::operation::OperationLike;
use melior::ir::{TypeLike, ValueLike};

const BUFFERIZE: &str = "convert-elementwise-to-linalg,\
    one-shot-bufferize{bufferize-function-boundaries function-boundary-type-conversion=identity-layout-map \
    allow-return-allocs-from-loops}";
const FINISH: &str = "canonicalize,buffer-deallocation-simplification,bufferization-lower-deallocations,\
    convert-bufferization-to-memref,cse,canonicalize";

fn has_tensors(outer: Op) -> bool {
    let declares = |op: Op| op.attribute("function_type").is_ok_and(|ty| ty.to_string().contains("tensor<"));
    let makes = |op: Op| op.values().into_iter().any(|value| value.r#type().is_tensor());
    outer.descendants().into_iter().chain([outer]).any(|op| makes(op) || declares(op))
}

/// Whether the operation allocates a result of its function, and leaves the freeing to the caller.
fn makes_result(op: Op) -> bool {
    let users: Vec<_> = op.values().into_iter().flat_map(ir::users).map(|(user, _)| user.kind()).collect();
    matches!(op.kind(), "memref.alloc" | "bufferization.to_buffer")
        && users.contains(&"func.return")
        && !users.contains(&"memref.dealloc")
}

/// Whether the operation hands over a memref whose owner is not evident.
fn has_unknown_owner(op: Op) -> bool {
    match op.kind() {
        "func.return" => op
            .operands()
            .any(|value| ir::is_memref(value.r#type()) && !ir::definition(value).is_some_and(makes_result)),
        "func.call" | "func.call_indirect" => op.results().any(|value| ir::is_memref(value.r#type())),
        kind => kind == "memref.realloc",
    }
}

fn free_temporaries(module: Op, names: &[String]) -> Result<()> {
    let functions = module.children().into_iter().filter(|op| names.contains(&op.symbol()));
    functions
        .into_iter()
        .try_for_each(|function| ir::run_passes(function, "ownership-based-buffer-deallocation"))
}

/// Returns the module to go on with.
pub fn run(mut module: Op, source: &Source) -> Result<Op> {
    if !has_tensors(module) {
        if module.descendants().into_iter().any(|op| op.kind().starts_with("bufferization.")) {
            ir::run_passes(module, FINISH)?;
        }
        return Ok(module);
    }
    let functions = module.children().into_iter().filter(|&op| op.is("func.func") && has_tensors(op));
    let functions: Vec<_> = functions.collect();
    let code: Vec<_> = functions.iter().flat_map(|function| function.descendants()).collect();
    let names: Vec<_> = functions.into_iter().map(Op::symbol).collect();
    let obstacle = code.iter().copied().find(|&op| has_unknown_owner(op));
    if let Some(op) = obstacle {
        source.warn(
            op,
            "the buffers of tensors are never freed, since the owner of this memref is not evident",
        );
    }
    let is_manual = |op: &Op| matches!(op.kind().split_once('.'), Some((_, "alloc" | "dealloc")));
    for op in code.into_iter().filter(|op| is_manual(op) && !makes_result(*op)) {
        op.set("bufferization.manual_deallocation", ir::attribute("unit")?);
    }
    ir::run_passes(module, BUFFERIZE)?;
    if obstacle.is_none() {
        let trial = module.copy();
        if ir::quietly(|| free_temporaries(trial, &names)) {
            module = trial;
        } else {
            let why = "MLIR's deallocation refuses a loop of branches or an operation with unknown effects";
            source.warn(module, format_args!("the buffers of tensors are never freed: {why}"));
        }
    }
    ir::run_passes(module, FINISH).map(|()| module)
}
