//! Tells the runtime of the host's memrefs as they come and go.

mod escape;
mod stack;

use crate::element::{Element, static_count};
use crate::failure::Result;
use crate::ir::{self, Op, Operations, Value};
use crate::runtime;
use crate::unit::{Unit, type_of_global};
use melior::ir::operation::OperationLike;
use melior::ir::r#type::MemRefType;
use melior::ir::{AttributeLike, ValueLike};
use std::collections::HashSet;
use typeart_layout::entry::{self, EntryPoint};
use typeart_layout::{Purpose, Space};
use typeart_options::Options;

/// Whether the operation allocates with a layout that lowering takes only once it is normalised.
pub fn has_affine_layout(op: Op) -> bool {
    let is_affine = |ty| MemRefType::try_from(ty).is_ok_and(|memref| memref.layout().is_affine_map());
    // melior's `result(0)` prints an operation that has none, which verifies the whole module.
    let ty = op.results().next().map(|result| result.r#type());
    op.kind().starts_with("memref.alloc")
        && ty.is_some_and(|ty| is_affine(ty) && !ir::has_identity_layout(ty))
}

/// Code for `%start`, the address of the first element of `%in0`.
fn start(memref: Value) -> String {
    format!(
        "%index = memref.extract_aligned_pointer_as_index %in0 : {} -> index
        %start = arith.index_cast %index : index to i64\n",
        memref.r#type()
    )
}

/// Code for `%allocated` and `%aligned`. A lowering may put the elements behind the start of the block that
/// is freed, and only its descriptor says where that is.
fn pointers(memref: Value) -> String {
    let (ty, rank) = (memref.r#type(), ir::dimensions(memref.r#type()).len());
    let plain = ir::in_space(ty, None);
    let arrays = format!(", array<{rank} x i64>").repeat(if rank == 0 { 0 } else { 2 });
    let descriptor = format!("!llvm.struct<(ptr, ptr, i64{arrays})>");
    let (cast, name) = match plain == ty {
        true => (String::new(), "in0"),
        false => (format!("%plain = memref.memory_space_cast %in0 : {ty} to {plain}"), "plain"),
    };
    format!(
        "{cast}
        %descriptor = builtin.unrealized_conversion_cast %{name} : {plain} to {descriptor}
        %allocated = llvm.extractvalue %descriptor[0] : {descriptor}
        %aligned = llvm.extractvalue %descriptor[1] : {descriptor}\n"
    )
}

/// Code for `%size`, the bytes of `%in0`.
fn size(memref: Value, element: Element) -> String {
    let (ty, shape) = (memref.r#type(), ir::dimensions(memref.r#type()));
    let fixed = shape.iter().filter(|&&length| length >= 0);
    let fixed = fixed.fold(element.bytes() as i64, |bytes, &length| bytes.wrapping_mul(length));
    let (mut code, mut steps) = (format!("%bytes0 = arith.constant {fixed} : index\n"), 0);
    for axis in (0..shape.len()).filter(|&axis| shape[axis] < 0) {
        code += &format!(
            "%axis{axis} = arith.constant {axis} : index
            %length{axis} = memref.dim %in0, %axis{axis} : {ty}
            %bytes{} = arith.muli %bytes{steps}, %length{axis} : index\n",
            steps + 1
        );
        steps += 1;
    }
    code + &format!("%size = arith.index_cast %bytes{steps} : index to i64\n")
}

/// Follows an operation that makes a memref with `call`, which may use `%size` and `%site`.
fn record(op: Op, purpose: Purpose, unit: &mut Unit, call: impl Fn(Value) -> String) -> Result<()> {
    let (Some(&memref), Some(next)) = (op.values().first(), op.next_in_block()) else { return Ok(()) };
    let ty = memref.r#type();
    let Some(element) = unit.types.element(ir::element_of(ty)).filter(|_| ir::has_identity_layout(ty)) else {
        return Ok(());
    };
    let site = unit.site(purpose, op, unit.source.name_of(memref), element, static_count(ty));
    Unit::insert(next, op, Some(site), &[memref], &(size(memref, element) + &call(memref))).map(drop)
}

fn forget(op: Op, unit: &mut Unit, entry: EntryPoint) -> Result<()> {
    let Some(memref) = op.operands().find(|operand| ir::is_memref(operand.r#type())) else { return Ok(()) };
    let site = unit.site(Purpose::Free, op, op.kind().into(), Element::untyped(1), None);
    let code = start(memref) + &runtime::call(entry, "%start, %site");
    Unit::insert(op, op, Some(site), &[memref], &code).map(drop)
}

fn record_on_heap(op: Op, unit: &mut Unit) -> Result<()> {
    record(op, Purpose::Heap, unit, |memref| {
        pointers(memref) + &runtime::call(entry::RECORD_MEMREF, "%allocated, %aligned, %size, %site")
    })
}

fn record_on_device(op: Op, unit: &mut Unit) -> Result<()> {
    let space = if op.has_attribute("hostShared") { Space::Managed } else { Space::Global } as u32;
    record(op, Purpose::Heap, unit, |memref| {
        let call = runtime::call(entry::RECORD_DEVICE, "%start, %size, %site, %space");
        format!("{}%space = arith.constant {space} : i32\n{call}", start(memref))
    })
}

fn list_globals(module: Op, code: &[Op], unit: &mut Unit) {
    let escaping = |op: &&Op| op.is("memref.get_global") && op.values().into_iter().any(escape::escapes);
    let escaped: HashSet<_> = code.iter().filter(escaping).filter_map(|op| op.reference("name")).collect();
    for global in module.children().into_iter().filter(|op| op.is("memref.global")) {
        let is_private =
            global.attribute("sym_visibility").is_ok_and(|word| word.to_string() != "\"public\"");
        if !global.has_attribute("initial_value") || (is_private && !escaped.contains(&*global.symbol())) {
            continue;
        }
        let ty =
            type_of_global(global).filter(|&ty| ir::has_identity_layout(ty) && static_count(ty) != Some(0));
        if let Some((ty, element)) = ty.and_then(|ty| Some((ty, unit.types.element(ir::element_of(ty))?))) {
            let site = unit.site(Purpose::Global, global, global.symbol(), element, static_count(ty));
            unit.add_variable(global, site);
        }
    }
}

pub fn run(module: Op, options: &Options, unit: &mut Unit) -> Result<()> {
    let functions = module.children().into_iter().filter(|op| op.is("func.func") || op.is("llvm.func"));
    let code: Vec<_> = functions.flat_map(Op::descendants).collect();
    // Both look at the uses of memrefs, to which instrumenting adds.
    if options.global {
        list_globals(module, &code, unit);
    }
    if options.stack {
        stack::track(&code, unit)?;
    }
    for op in code {
        match op.kind() {
            "memref.alloc" if options.heap => record_on_heap(op, unit)?,
            "memref.dealloc" if options.heap => forget(op, unit, entry::FORGET_MEMREF)?,
            "memref.realloc" if options.heap => {
                forget(op, unit, entry::FORGET_MEMREF)?;
                record_on_heap(op, unit)?;
            }
            "gpu.alloc" if options.gpu => record_on_device(op, unit)?,
            "gpu.dealloc" if options.gpu => forget(op, unit, entry::FORGET_DEVICE)?,
            _ => {}
        }
    }
    Ok(())
}
