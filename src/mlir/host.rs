//! Lowers the host's code to LLVM IR.

use crate::failure::Result;
use crate::ir::{self, Op, Operations, Snippet, Value};
use crate::memory_space;
use crate::request::Request;
use crate::source::Source;
use melior::ir::operation::{OperationLike, OperationMutLike};
use melior::ir::{TypeLike, ValueLike};
use typeart_layout::frontend::{MARKER_DIRECTORY, MARKER_PREFIX, MARKER_UNIT};

/// To loops and plain loads and stores, for host and devices.
pub const TO_LOOPS: &str = "convert-linalg-to-loops,expand-realloc,memref-expand,fold-memref-alias-ops,\
    func.func(lower-vector-multi-reduction,lower-vector-mask),convert-vector-to-scf{full-unroll},\
    expand-strided-metadata,affine-expand-index-ops,lower-affine,convert-complex-to-standard,\
    math-expand-ops{ops=clampf}";
/// With `aligned_alloc`, C may free a memref through either of its pointers.
const TO_LLVM: &str = "scf-forall-to-for,convert-scf-to-cf,convert-math-to-funcs,arith-expand,\
    convert-vector-to-llvm,convert-math-to-llvm,convert-math-to-libm,\
    finalize-memref-to-llvm{use-aligned-alloc}";
const X86_64_LAYOUT: &str = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128";

/// Fails at the first operation that is in none of these dialects. MLIR would blame a cast beside it.
pub fn expect_only(module: Op, dialects: &[&str], source: &Source) -> Result<()> {
    let is_left = |op: &Op| !dialects.iter().any(|dialect| op.kind().starts_with(dialect));
    let left = module.descendants().into_iter().filter(is_left);
    match left.min_by_key(|op| (op.is("builtin.unrealized_conversion_cast"), op.region_count() != 0)) {
        Some(op) => Err(source.error(op, format_args!("cannot lower '{}' with these types", op.kind()))),
        None => Ok(()),
    }
}

/// MLIR lowers a copy of strided memrefs to a call into a library of its own.
pub fn expand_copies(module: Op) -> Result<()> {
    for copy in module.descendants().into_iter().filter(|op| op.is("memref.copy")) {
        let inputs: Vec<_> = copy.operands().collect();
        let types @ [from, to] = [0, 1].map(|index| inputs[index].r#type());
        let is_plain = types.into_iter().all(|ty| ty.is_mem_ref() && ir::has_identity_layout(ty));
        let is_on_device = copy.ancestors().any(|outer| outer.is("gpu.module"));
        if types.iter().all(TypeLike::is_mem_ref) && (!is_plain || is_on_device) {
            let axes = (0..ir::dimensions(from).len()).map(|axis| format!("d{axis}")).collect::<Vec<_>>();
            let (map, loops) = (axes.join(", "), vec!["\"parallel\""; axes.len()].join(", "));
            let (map, element) = (format!("affine_map<({map}) -> ({map})>"), ir::element_of(from));
            let code = &format!(
                "linalg.generic {{indexing_maps = [{map}, {map}], iterator_types = [{loops}]}}
                ins(%in0 : {from}) outs(%in1 : {to}) {{ ^bb0(%new: {element}, %old: {element}):
                linalg.yield %new : {element} }}"
            );
            Snippet { declarations: "", inputs: &inputs, code }.insert(copy, copy)?;
            copy.erase();
        }
    }
    Ok(())
}

/// MLIR's own lowering fails on a scope that holds a loop, or that yields a type which LLVM lacks.
fn expand_scopes(module: Op) -> Result<()> {
    for scope in module.descendants().into_iter().filter(|op| op.is("memref.alloca_scope")) {
        let Some(&end) = scope.children().last() else { continue };
        let insert =
            |inputs: &[Value], code, before| Snippet { declarations: "", inputs, code }.insert(before, scope);
        let saved = insert(&[], "%saved = llvm.intr.stacksave : !llvm.ptr", scope)?[0].values();
        insert(&saved, "llvm.intr.stackrestore %in0 : !llvm.ptr", end)?;
        scope.replace_with_body(scope);
    }
    Ok(())
}

/// MLIR lowers these only in their asynchronous form, so each gets a stream that is waited for.
fn give_streams(module: Op) -> Result<()> {
    let needs_stream = |op: &Op| {
        let is_token = |value: Value| value.r#type().to_string() == "!gpu.async.token";
        matches!(op.kind(), "gpu.alloc" | "gpu.dealloc" | "gpu.memcpy" | "gpu.memset")
            && !op.has_attribute("hostShared")
            && !op.operands().chain(op.values()).any(is_token)
    };
    for op in module.descendants().into_iter().filter(needs_stream) {
        let inputs: Vec<_> = op.operands().collect();
        let names: String = (0..inputs.len()).map(|index| format!(", %in{index}")).collect();
        let types: String = inputs.iter().map(|input| format!(", {}", input.r#type())).collect();
        let (result, result_type, properties) = match op.values().first() {
            Some(memref) => {
                let dynamic = ir::dimensions(memref.r#type()).iter().filter(|&&length| length < 0).count();
                let sizes = format!("array<i32: 1, {dynamic}, {}>", inputs.len() - dynamic);
                ("%made, ", format!("{}, ", memref.r#type()), format!("<{{operandSegmentSizes = {sizes}}}>"))
            }
            None => ("", String::new(), String::new()),
        };
        let code = &format!(
            "%stream = gpu.wait async
            {result}%done = \"{}\"(%stream{names}) {properties}
                : (!gpu.async.token{types}) -> ({result_type}!gpu.async.token)
            gpu.wait [%done]",
            op.kind()
        );
        let asynchronous = Snippet { declarations: "", inputs: &inputs, code }.insert(op, op)?[1];
        op.replace_with(asynchronous);
    }
    Ok(())
}

/// Those of the kernels in the `gpu.module` of this name.
pub fn launches(module: Op, device: &str) -> Result<Vec<Op>> {
    let prefix = format!("{}::", ir::attribute(&format!("@{}", ir::literal(device.as_bytes())))?);
    let names_device =
        |op: &Op| op.attribute("kernel").is_ok_and(|name| name.to_string().starts_with(&prefix));
    Ok(module.descendants().into_iter().filter(|op| op.is("gpu.launch_func")).filter(names_device).collect())
}

/// SPIR-V's kernels take a memref as the address of its elements.
pub fn pass_addresses(launches: &[Op]) -> Result<()> {
    for &launch in launches {
        let operands: Vec<_> = launch.operands().enumerate().collect();
        for (index, memref) in operands.into_iter().filter(|(_, operand)| ir::is_memref(operand.r#type())) {
            let code =
                &format!("%at = memref.extract_aligned_pointer_as_index %in0 : {} -> index", memref.r#type());
            let address = Snippet { declarations: "", inputs: &[memref], code }.insert(launch, launch)?[0];
            launch.editable().set_operand(index, address.values()[0]);
        }
    }
    Ok(())
}

pub fn lower(module: Op, source: &Source, request: &Request) -> Result<Vec<u8>> {
    if request.is_for_x86_64 {
        module.set("llvm.data_layout", ir::attribute(&ir::literal(X86_64_LAYOUT.as_bytes()))?);
        // Flang warns of any other, and cannot be told not to.
        module.set("llvm.target_triple", ir::attribute(concat!('"', env!("TYPEART_BUILD_TRIPLE"), '"'))?);
    }
    // The host has one memory, and MLIR cannot free a memref in any space but the default.
    memory_space::rewrite(module, |_| None);
    expand_copies(module)?;
    expand_scopes(module)?;
    give_streams(module)?;
    let uses_gpu = module.descendants().into_iter().any(|op| op.kind().starts_with("gpu."));
    let gpu = if uses_gpu { "gpu-to-llvm," } else { "" };
    ir::run_passes(module, &format!("{TO_LOOPS},{TO_LLVM},{gpu}convert-to-llvm,reconcile-unrealized-casts"))?;
    expect_only(module, &["llvm.", "omp.", "gpu.binary", "gpu.launch_func"], source)?;

    let calls_mpi =
        request.is_tracked && module.children().into_iter().any(|op| op.symbol().starts_with("MPI_"));
    if request.has_debug_info || calls_mpi {
        ir::run_passes(module, "ensure-debug-info-scope-on-llvm-func")?;
    }
    if calls_mpi {
        let digits: String = source.directory.bytes().map(|byte| format!("{byte:02x}")).collect();
        ir::append(module, &format!("llvm.func @{MARKER_PREFIX}{MARKER_DIRECTORY}.{digits}()"))?;
    }
    if calls_mpi && !request.has_debug_info {
        // This marker has the LLVM pass strip the positions again, once it has made the sites of the calls.
        ir::append(module, &format!("llvm.func @{MARKER_PREFIX}{MARKER_UNIT}.none()"))?;
    }
    ir::translate(module, &source.name)
}
