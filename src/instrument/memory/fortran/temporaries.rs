//! Where Flang keeps the value of an expression or a constant that is passed to a procedure, and a large local array.
//!
//! A value's memory has no debug information, so its type comes from the code. That has `i32` for both `integer` and `logical`:
//! unless a stored value shows a number, the site is [`Shape::Signless`], and passes for either.

use super::derived::Described;
use super::{builtin_in, is_malloc, storage_of, template_of};
use crate::llvm::{Builder, Module, Opcode, Type, Value, dwarf};
use crate::memory::stack;
use crate::source::tag::{Tag, Tags};
use crate::source::unit::Unit;
use foldhash::HashSet;
use typeart_layout::{Builtin, Purpose, Shape, Site, TypeRef};
use typeart_options::Options;

/// A call of one of the program's procedures, as opposed to LLVM's, Flang's or the allocator's.
fn is_procedure_call(user: Value) -> bool {
    let is_free = || user.callee().is_some_and(|callee| matches!(&*callee.name(), "free" | "realloc"));
    user.is_call() && !user.calls("llvm.") && !user.calls("_Fortran") && !user.calls("__") && !is_free()
}

/// The descriptors that are given this address.
fn descriptors_of(address: Value) -> impl Iterator<Item = Value> {
    let stores = address.users().filter(|user| user.is(Opcode::LLVMInsertValue)).flat_map(Value::users);
    stores.filter(|user| user.is(Opcode::LLVMStore)).map(|store| store.operand(1))
}

/// The call that gets this memory, bare or in a descriptor. For a `type(*)` dummy, as in MPICH's `mpi_f08`, Flang makes a second
/// descriptor from the first.
fn receiver(memory: Value) -> Option<Value> {
    let is_address = |field: &Value| {
        field.is(Opcode::LLVMGetElementPtr) && field.operands().skip(1).all(|it| it.integer() == Some(0))
    };
    let fields = descriptors_of(memory).filter(|it| it.is_alloca()).flat_map(Value::users).filter(is_address);
    let copies = fields.flat_map(Value::users).filter(|it| it.is(Opcode::LLVMLoad)).flat_map(descriptors_of);
    let holders = [memory].into_iter().chain(descriptors_of(memory)).chain(copies);
    holders.flat_map(Value::users).find(|&user| is_procedure_call(user))
}

/// Whether a value that is stored in the memory can be no logical. Nothing shows the opposite: Flang makes the same code of
/// `merge(1, 0, n > 1)` as of `n > 1`.
fn holds_numbers(memory: Value) -> bool {
    use Opcode::*;
    let places = memory.users().filter(|user| user.is(LLVMGetElementPtr)).chain([memory]);
    let mut values =
        places.flat_map(Value::users).filter(|user| user.is(LLVMStore)).map(|store| store.operand(0));
    values.any(|value| {
        matches!(value.opcode(), Some(LLVMAdd | LLVMSub | LLVMMul | LLVMSDiv | LLVMSRem | LLVMFPToSI))
            || value.integer().is_some_and(|number| number > 1)
    })
}

struct Typer<'a> {
    described: &'a Described,
    unit: &'a mut Unit,
}

impl Typer<'_> {
    /// `ty` is that of the memory's elements, or of an array of them.
    fn of(&mut self, ty: Type, memory: Value) -> Option<(TypeRef, Shape)> {
        use Builtin::*;
        let text = ty.to_text();
        let text = text.split(" = ").next()?;
        let element = text.rsplit(" x ").next()?.trim_end_matches(']');
        let integers = || if holds_numbers(memory) { Shape::Array } else { Shape::Signless };
        let (builtin, shape) = match element {
            "i8" => (Unknown, Shape::Array),
            "i16" => (Int16, integers()),
            "i32" => (Int32, integers()),
            "i64" => (Int64, integers()),
            "float" => (Float32, Shape::Array),
            "double" => (Float64, Shape::Array),
            "x86_fp80" => (Float128, Shape::Array),
            "fp128" => (Quad, Shape::Array),
            "{ float, float }" => (Complex64, Shape::Array),
            "{ double, double }" => (Complex128, Shape::Array),
            // As in `%_QMmeshTcell`. Only the mark before each name is a capital.
            _ => {
                let (_, name) = element.strip_prefix("%_Q")?.rsplit_once('T')?;
                let [node] = self.described.by_name().get(name)?[..] else { return None };
                let layout = self.unit.types.layout(Some(node));
                let size = memory.function().module().size_of(ty);
                return (layout.size != 0 && size.is_multiple_of(layout.size))
                    .then_some((layout.element, Shape::Array));
            }
        };
        Some((TypeRef::Builtin(builtin), shape))
    }

    /// A function fills its result through its first argument, right after the block is made.
    fn of_result(&mut self, block: Value) -> Option<(TypeRef, Shape)> {
        let call = block.following().find(|&it| is_procedure_call(it))?;
        let is_passed_on = block.users().any(|user| user != call && is_procedure_call(user));
        let is_first = call.arguments().next() == Some(block);
        let result = (*call.callee()?.signature()?.get(1)?).filter(|ty| ty.facts().tag == dwarf::ARRAY)?;
        (is_first && is_passed_on).then(|| (self.unit.types.layout(Some(result)).element, Shape::Array))
    }

    /// By its descriptor, by how its elements are addressed, or by the function whose result it is.
    fn of_block(&mut self, block: Value) -> Option<(TypeRef, Shape)> {
        let described = || {
            let filled = block.users().find(|user| user.is(Opcode::LLVMInsertValue))?;
            Some((TypeRef::Builtin(builtin_in(&template_of(filled)?)?), Shape::Array))
        };
        let step = block.users().find(|user| user.is(Opcode::LLVMGetElementPtr));
        described().or_else(|| self.of(step?.element_type(), block)).or_else(|| self.of_result(block))
    }
}

/// Returns the calls of `malloc` that it has seen to.
pub fn tag(
    module: Module,
    described: &Described,
    options: &Options,
    unit: &mut Unit,
    tags: &mut Tags,
) -> HashSet<Value> {
    let mut typer = Typer { described, unit };
    let mut blocks = HashSet::default();
    for function in module.definitions() {
        let variables: HashSet<_> =
            function.local_variables().iter().map(|it| storage_of(it.address)).collect();
        let uses = stack::FirstUses::default();
        let is_block = |it: Value| options.heap && is_malloc(it);
        for array in function.local_variables().iter().filter(|it| is_block(it.address)) {
            let (block, facts) = (array.address, array.node.facts());
            let layout = typer.unit.types.layout(facts.base);
            if block.operand(0).integer() == Some(layout.size) && blocks.insert(block) {
                let site = typer.unit.site(Purpose::Heap, array.location, &facts.name.get());
                let site = Site { ty: layout.element, shape: Shape::Array, ..site };
                tags.attach(&Builder::after(block), block, Tag::Block(site));
            }
        }
        let is_local = |it: Value| options.stack && it.is_alloca() && it.allocated_type() != module.int(8);
        let candidates =
            function.instructions().filter(|&it| (is_local(it) || is_block(it)) && !variables.contains(&it));
        for memory in candidates.collect::<Vec<_>>() {
            let Some(call) = receiver(memory) else { continue };
            let (purpose, typed) = match memory.is_alloca() {
                true => (Purpose::Stack, typer.of(memory.allocated_type(), memory)),
                false => (Purpose::Heap, typer.of_block(memory)),
            };
            let Some((ty, shape)) = typed else { continue };
            let site = Site { ty, shape, ..typer.unit.site(purpose, call.location(), "") };
            let is_fixed = memory.is_alloca() && memory.operand(0).is_constant();
            let point = if is_fixed { uses.of(memory) } else { Builder::after(memory) };
            tags.attach(&point, memory, Tag::Block(site));
            blocks.extend((purpose == Purpose::Heap).then_some(memory));
        }
    }
    blocks
}
