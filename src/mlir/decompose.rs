//! Rewrites what MLIR's bufferization and lowering passes do not take into operations that they do.

use crate::failure::{Failed, Result};
use crate::ir::{self, Op, Operations, Snippet};
use crate::source::Source;
use melior::ir::operation::{OperationLike, OperationMutLike};
use melior::ir::{TypeLike, ValueLike};

/// Operations that only the transform dialect can take apart, with the step that does so to `%found`.
const STEPS: &[(&str, &str)] = &[
    (
        "linalg.softmax",
        r#"%parts = transform.structured.decompose_interface %found
            : (!transform.op<"linalg.softmax">) -> !transform.any_op"#,
    ),
    (
        "linalg.pack",
        r#"%parts:3 = transform.structured.lower_pack %found : (!transform.op<"linalg.pack">)
            -> (!transform.op<"tensor.pad">, !transform.op<"tensor.expand_shape">,
                !transform.op<"linalg.transpose">)"#,
    ),
    (
        "linalg.unpack",
        r#"%parts:4 = transform.structured.lower_unpack %found : (!transform.op<"linalg.unpack">)
            -> (!transform.op<"tensor.empty">, !transform.op<"linalg.transpose">,
                !transform.op<"tensor.collapse_shape">, !transform.op<"tensor.extract_slice">)"#,
    ),
    (
        "vector.scan",
        "transform.apply_patterns to %root { transform.apply_patterns.vector.lower_scan } : !transform.any_op",
    ),
];

/// Moves the contents of inner modules up, and drops the scripts that `mlir-opt` leaves behind.
fn flatten(module: Op, source: &Source) -> Result<()> {
    let mut is_changed = false;
    while let Some(inner) = module.children().into_iter().find(|op| op.is("builtin.module")) {
        inner.children().into_iter().for_each(|op| op.editable().move_before(inner));
        for name in ["gpu.container_module", "spirv.target_env"] {
            inner.attribute(name).into_iter().for_each(|value| module.set(name, value));
        }
        inner.erase();
        is_changed = true;
    }
    for script in module.children().into_iter().filter(|op| op.kind().starts_with("transform.")) {
        source.warn(script, "this script is not run: apply it with mlir-opt --transform-interpreter");
        script.erase();
    }
    // Two symbols may have had one name.
    if is_changed && !module.verify() { Err(Failed) } else { Ok(()) }
}

fn apply(module: Op, kind: &str, step: &str) -> Result<()> {
    let script = format!(
        r#"module attributes {{transform.with_named_sequence}} {{
            transform.named_sequence @__transform_main(%top: !transform.any_op) {{
                %all = transform.structured.match ops{{["{kind}"]}} in %top
                    : (!transform.any_op) -> !transform.op<"{kind}">
                %root = transform.get_parent_op %all {{isolated_from_above, deduplicate}}
                    : (!transform.op<"{kind}">) -> !transform.any_op
                transform.foreach %all : !transform.op<"{kind}"> {{
                    ^bb0(%found: !transform.op<"{kind}">): {step}
                }}
                transform.yield
            }}
        }}"#
    );
    module.adopt(ir::parse(script.as_bytes())?);
    ir::run_passes(module, "transform-interpreter")?;
    module.children().into_iter().filter(|op| op.is("builtin.module")).for_each(Op::erase);
    Ok(())
}

/// Code that does the work of `op` with its operands. The last operation has its results.
fn equivalent(op: Op) -> Option<String> {
    let types: Vec<_> = op.operands().chain(op.results().map(Into::into)).map(|it| it.r#type()).collect();
    // LLVM loads and stores only one row at a time.
    let transfer = |memref: usize, vector: ir::Type| {
        let rank = ir::dimensions(vector).len();
        let indices: Vec<_> = (memref + 1..op.operand_count()).map(|at| format!("%in{at}")).collect();
        let bounds = format!("{{in_bounds = {:?}}}", vec![true; rank]);
        (rank > 1 && !ir::element_of(types[memref]).is_vector())
            .then(|| (format!("%in{memref}[{}]", indices.join(", ")), bounds))
    };
    match op.kind() {
        "vector.load" => {
            let (memref, vector) = (types[0], *types.last()?);
            let (place, bounds) = transfer(0, vector)?;
            Some(format!(
                "%padding = ub.poison : {}
                %read = vector.transfer_read {place}, %padding {bounds} : {memref}, {vector}",
                ir::element_of(vector)
            ))
        }
        "vector.store" => {
            let (place, bounds) = transfer(1, types[0])?;
            Some(format!("vector.transfer_write %in0, {place} {bounds} : {}, {}", types[0], types[1]))
        }
        "math.isnormal" if types[0].is_float() => {
            const NORMAL_OF_EITHER_SIGN: u32 = 1 << 3 | 1 << 8;
            let class = format!("<{{bit = {NORMAL_OF_EITHER_SIGN} : i32}}>");
            Some(format!("%is = \"llvm.intr.is.fpclass\"(%in0) {class} : ({}) -> i1", types[0]))
        }
        _ => None,
    }
}

pub fn run(module: Op, source: &Source) -> Result<()> {
    flatten(module, source)?;
    for op in module.descendants().into_iter().filter(|op| op.region_count() == 0) {
        if let Some(code) = &equivalent(op) {
            let inputs: &Vec<_> = &op.operands().collect();
            let inserted = Snippet { declarations: "", inputs, code }.insert(op, op)?;
            inserted.last().inspect(|&&last| op.replace_with(last));
        }
    }
    for (kind, step) in STEPS {
        let found: Vec<_> = module.descendants().into_iter().filter(|op| op.is(kind)).collect();
        if let Some(&op) = found.iter().find(|op| op.result_count() == 0) {
            return Err(source.error(op, format_args!("MLIR lowers '{kind}' only on tensors")));
        }
        if !found.is_empty() {
            apply(module, kind, step)?;
        }
    }
    Ok(())
}
