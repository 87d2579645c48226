//! Lowers a `gpu.module` to SPIR-V, and puts its records into the binary.

use super::describe;
use super::target::Target;
use crate::failure::Result;
use crate::ir::{self, Op, Operations, Snippet};
use crate::memory_space;
use crate::source::Source;
use melior::ir::ValueLike;
use melior::ir::operation::{OperationLike, OperationMutLike};
use typeart_layout::Space;

/// MLIR's conversion knows workgroup and private memory only as allocations.
fn allocate_attributions(function: Op) -> Result<()> {
    let [parameters, shared, private] = describe::arguments(function);
    let (entry, first) = (function.blocks()[0], function.children()[0]);
    for (arguments, kind, class) in [(shared, "alloc", "Workgroup"), (private, "alloca", "Function")] {
        let space = ir::attribute(&format!("#spirv.storage_class<{class}>"))?;
        for argument in arguments {
            let code = &format!("%made = memref.{kind}() : {}", ir::in_space(argument.r#type(), Some(space)));
            let made = Snippet { declarations: "", inputs: &[], code }.insert(first, function)?[0];
            ir::replace_uses(argument, made.values()[0]);
            ir::erase_argument(entry, parameters.len());
        }
    }
    for name in ["workgroup_attributions", "workgroup_attrib_attrs", "private_attrib_attrs"] {
        // It need not be there.
        let _ = function.editable().remove_attribute(name);
    }
    Ok(())
}

/// MLIR converts only the kernels themselves.
fn inline_functions(module: Op) -> Result<()> {
    let functions = || module.children().into_iter().filter(|op| op.is("func.func"));
    if functions().next().is_none() {
        return Ok(());
    }
    let private = ir::attribute("\"private\"")?;
    functions().for_each(|function| function.set("sym_visibility", private));
    ir::run_passes(module, "inline")?;
    // That pass leaves the calls that stand directly in a kernel's body.
    let kernels = module.children().into_iter().filter(|op| op.is("gpu.func"));
    for call in kernels.flat_map(Op::children).filter(|op| op.is("func.call")) {
        let name = call.reference("callee");
        let callee = functions().find(|it| Some(&*it.symbol()) == name && it.blocks().len() == 1);
        let Some(copy) = callee.map(Op::copy) else { continue };
        copy.values().into_iter().zip(call.operands()).for_each(|(old, new)| ir::replace_uses(old, new));
        call.replace_with_body(copy);
    }
    ir::run_passes(module, "symbol-dce")
}

/// A kernel gets only the address of a memref, and MLIR would not say that this is why it fails.
fn expect_known_sizes(module: Op, source: &Source) -> Result<()> {
    let has_dynamic_rows =
        |ty| ir::is_memref(ty) && ir::dimensions(ty).iter().skip(1).any(|&length| length < 0);
    let needs_size = |op: &Op| op.is("memref.dim") || op.operands().any(|it| has_dynamic_rows(it.r#type()));
    let why =
        "a SPIR-V kernel does not get the sizes of a memref: use one dimension, and pass them as arguments";
    module.descendants().into_iter().find(needs_size).map_or(Ok(()), |op| Err(source.error(op, why)))
}

/// Leaves a `spirv.module` inside `module`, which is all that `holder` has.
pub fn lower(holder: Op, module: Op, target: Target, source: &Source) -> Result<()> {
    inline_functions(module)?;
    for function in module.children().into_iter().filter(|op| op.is("gpu.func")) {
        allocate_attributions(function)?;
        if describe::is_kernel(function) && !function.has_attribute("spirv.entry_point_abi") {
            let size =
                describe::required_threads(function).map(|shape| format!("workgroup_size = {shape:?}"));
            let abi = format!("#spirv.entry_point_abi<{}>", size.unwrap_or_default());
            function.set("spirv.entry_point_abi", ir::attribute(&abi)?);
        }
    }
    let class = |name: &str| ir::attribute(&format!("#spirv.storage_class<{name}>"));
    let global = class(if target.is_shader() { "StorageBuffer" } else { "CrossWorkgroup" })?;
    let (shared, private) = (class("Workgroup")?, class("Function")?);
    // An alloca in the default space would be taken for global memory.
    for memref in module.descendants().into_iter().filter(|op| op.is("memref.alloca")).flat_map(Op::values) {
        if ir::space_of(memref.r#type()).is_none() {
            memref.set_type(ir::in_space(memref.r#type(), Some(private)));
        }
    }
    memory_space::rewrite(holder, |ty| match memory_space::of(ty) {
        Some(Space::Global) => Some(global),
        Some(Space::Shared) => Some(shared),
        Some(Space::Private) => Some(private),
        _ => ir::space_of(ty),
    });
    holder.set("spirv.target_env", target.attribute);
    let wide = !target.is_shader();
    ir::run_passes(holder, "canonicalize")?;
    expect_known_sizes(module, source)?;
    ir::run_passes(
        holder,
        &format!(
            "convert-math-to-spirv,convert-index-to-spirv{{use-64bit-index={wide}}},\
            convert-gpu-to-spirv{{use-64bit-index={wide}}},reconcile-unrealized-casts"
        ),
    )?;
    // For Vulkan it is made beside the module.
    holder.children().into_iter().filter(|op| op.is("spirv.module")).for_each(|op| module.adopt(op));
    ir::run_passes(holder, "gpu.module(spirv.module(spirv-lower-abi-attrs,spirv-update-vce))")
}

/// The binary with the records as `OpSourceExtension`s, which stand before the names and annotations.
pub fn with_records(binary: &[u8], records: &[u8]) -> Vec<u8> {
    const HEADER_WORDS: usize = 5;
    const OP_SOURCE_EXTENSION: u32 = 4;
    /// `OpString`, `OpExtension`, `OpExtInstImport`, and `OpMemoryModel` to `OpCapability`.
    const BEFORE: &[u32] = &[7, 10, 11, 14, 15, 16, 17];
    let words: Vec<_> = binary.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
    let mut at = HEADER_WORDS;
    while let Some(first) = words.get(at).filter(|&first| BEFORE.contains(&(first & 0xffff))) {
        at += (first >> 16) as usize;
    }
    let instructions = typeart_layout::spirv::strings(records).flat_map(|string| {
        let mut text = string.into_bytes();
        text.resize(text.len() / 4 * 4 + 4, 0);
        ((text.len() as u32 / 4 + 1) << 16 | OP_SOURCE_EXTENSION).to_le_bytes().into_iter().chain(text)
    });
    let (before, after) = binary.split_at(4 * at);
    before.iter().copied().chain(instructions).chain(after.iter().copied()).collect()
}
