//! The heap stage. Before optimisation it decides the type at each call that allocates or might do so.
//! Calls that LLVM may still remove get a tag, and are instrumented afterwards; the others at once.

mod allocators;
mod claim;
mod device;
mod flow;
mod gpu;
mod own;
mod record;
mod returned;
mod rules;
mod size;

pub use device::{is_on_device, on_device};
pub use record::{instrument, note};

use crate::describe::Types;
use crate::gpu::Calls;
use crate::llvm::{Builder, Opcode, Predicate, Value};
use crate::marker::{Fact, Markers};
use crate::tag::{Tag, Tags};
use crate::unit::Unit;
use allocators::{Action, Pool, Row, written_arguments};
use flow::{Flow, Pointee};
use rules::{Verdict, decide};
use size::Size;
use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};
use typeart_layout::{Builtin, Purpose, Shape, Site, TypeRef};
use typeart_options::Options;

struct Stage<'a> {
    markers: &'a Markers,
    flow: Flow<'a>,
    unit: &'a mut Unit,
    tags: &'a mut Tags,
    allocating: &'a claim::Allocating,
    /// The counts that wait for their placement new.
    counts: Vec<Value>,
    /// The calls that may give a block a type.
    typing_calls: HashSet<Value>,
    /// The pointers from which the function returns an offset as `void*`.
    headers: OnceCell<HashSet<Value>>,
}

pub fn tag(
    functions: &[Value],
    markers: &Markers,
    options: &Options,
    gpu_calls: &mut Calls,
    unit: &mut Unit,
    tags: &mut Tags,
) {
    own::announce(functions);
    let allocating = claim::Allocating::new(functions);
    let mut pools = HashMap::new();
    for &function in functions {
        if gpu_calls.is_overload(function) {
            continue;
        }
        let mut stage = Stage::new(function, markers, unit, tags, &allocating);
        for instruction in
            function.instructions().filter(|i| i.is_call() || i.is_alloca()).collect::<Vec<_>>()
        {
            let pool = instruction.callee().filter(|_| !options.allocator.is_empty()).and_then(|callee| {
                pools.entry(callee).or_insert_with(|| Pool::of(callee, &options.allocator)).as_ref()
            });
            if instruction.is_alloca() {
                stage.alloca(instruction);
            } else if instruction.calls("__typeart_id_of") {
                stage.type_id(instruction);
            } else if !options.heap || instruction.calls("llvm.") {
            } else if let Some(marker) = markers.of(instruction) {
                stage.placement(instruction, marker);
            } else if gpu_calls.callee(instruction).is_some() {
                gpu_calls.type_block(instruction, |extent| stage.gpu_block(instruction, extent));
            } else if let Some(pool) = pool {
                stage.pool(instruction, pool);
            } else if let Some(row) = Row::of(instruction) {
                stage.allocator(instruction, row);
            } else if !instruction.must_be_tail_call() {
                stage.wrapper(instruction);
                stage.through_pointer(instruction);
            }
        }
        stage.check_recycled(function);
        if options.heap {
            stage.own_allocator(function);
        }
        if options.heap && options.gpu {
            stage.thrust_allocator(function);
        }
    }
}

/// The bytes that a new-expression keeps before an array: Clang stores the count, and then steps over it.
fn cookie(call: Value) -> u32 {
    let step = |user: Value| {
        let is_step = user.is(Opcode::LLVMGetElementPtr) && user.element_type().integer_bits() == Some(8);
        is_step.then(|| user.operand(1).integer())?
    };
    let cookies = call.users().filter_map(|user| {
        let size = step(user)?;
        let is_poisoning = |previous: &Value| previous.calls("__asan_poison_cxx_array_cookie");
        let previous = user.previous().and_then(|previous| {
            if is_poisoning(&previous) { previous.previous() } else { Some(previous) }
        })?;
        let slot = previous.is(Opcode::LLVMStore).then(|| previous.operand(1))?;
        let offset = if slot == call { 0 } else { step(slot).filter(|_| slot.operand(0) == call)? };
        (previous.operand(0).ty().integer_bits() == Some(64) && offset + 8 == size).then_some(size as u32)
    });
    cookies.max().unwrap_or(0)
}

/// `None` if the formula is too long.
fn size_of(argument: Value, markers: &Markers, types: &mut Types) -> Option<Size> {
    let Some(marker) = markers.of(argument) else { return Some(Size::unknown()) };
    let Fact::Size(formula) = &marker.fact else { return Some(Size::unknown()) };
    Size::parse(formula, |number| types.layout(marker.types.get(number).copied().flatten()).element)
}

/// The type that a size gives to memory for which the program gets no pointer.
pub fn type_of_size(size: Value, markers: &Markers, types: &mut Types) -> Option<(TypeRef, Shape)> {
    decide(None, size_of(size, markers, types).as_ref(), types).ok()
}

/// The type that a call's result is converted to a pointer to.
pub fn type_of_conversion(call: Value, markers: &Markers, types: &mut Types) -> Option<(TypeRef, Shape)> {
    let Pointee::Typed(ty) = Flow::new(call.function(), markers).of_result(call, types) else { return None };
    Some((ty, Shape::Array))
}

impl<'a> Stage<'a> {
    fn new(
        function: Value,
        markers: &'a Markers,
        unit: &'a mut Unit,
        tags: &'a mut Tags,
        allocating: &'a claim::Allocating,
    ) -> Self {
        let flow = Flow::new(function, markers);
        Self {
            markers,
            flow,
            unit,
            tags,
            allocating,
            counts: Vec::new(),
            typing_calls: HashSet::new(),
            headers: OnceCell::new(),
        }
    }

    fn size(&mut self, argument: Value) -> Option<Size> {
        size_of(argument, self.markers, &mut self.unit.types)
    }

    fn product(&mut self, factors: &[Value]) -> Option<Size> {
        // `calloc(1, size)` is no array.
        let factors = factors.iter().filter(|factor| factor.integer() != Some(1));
        let sizes = factors.map(|&factor| self.size(factor)).collect::<Option<Vec<_>>>()?;
        Some(sizes.into_iter().reduce(Size::times).unwrap_or(Size::unknown()))
    }

    /// What the pointer at an out parameter points to.
    fn pointee_through(&mut self, call: Value, argument: Value) -> Pointee {
        match self
            .markers
            .of(argument)
            .and_then(|marker| crate::describe::underlying(marker.first_type()).and(marker.first_type()))
        {
            Some(pointee) => Pointee::Typed(self.unit.types.layout(Some(pointee)).element),
            None => self.flow.of_slot(call, self.markers.look_through(argument), &mut self.unit.types),
        }
    }

    fn verdict(&self, pointee: Pointee, size: Option<&Size>) -> Verdict {
        match pointee {
            Pointee::Unused | Pointee::Untyped => decide(None, size, &self.unit.types),
            Pointee::Typed(ty) => decide(Some(ty), size, &self.unit.types),
            Pointee::Behind { .. } => Err("its first bytes are not what it is converted to"),
            Pointee::Conflicting => Err("it is converted to several types"),
        }
    }

    fn site(&mut self, purpose: Purpose, call: Value, name: Option<String>, verdict: Verdict) -> Site {
        let site = self.unit.site(purpose, call.location(), &name.unwrap_or_default());
        let is_header = matches!(verdict, Ok((_, Shape::Presumed))) && self.hands_out_part(call);
        match if is_header { Err("it is converted to the type of its header") } else { verdict } {
            Ok((ty, shape)) => {
                self.typing_calls.insert(call);
                Site { ty, shape, ..site }
            }
            Err(reason) => {
                self.unit.untyped.push((site.clone(), reason));
                site
            }
        }
    }

    fn site_of_new(&mut self, purpose: Purpose, call: Value) -> Option<Site> {
        let node = call.allocated_by_new().filter(|_| call.calls("_Z"))?;
        let ty = self.unit.types.layout(Some(node)).element;
        let header = if self.unit.types.is_record(ty) { cookie(call) } else { 0 };
        Some(Site { header, ..self.site(purpose, call, self.flow.receiver(call), Ok((ty, Shape::Array))) })
    }

    /// The site of a call that returns a block of the product of `factors`.
    fn site_of_result(&mut self, purpose: Purpose, call: Value, factors: &[Value]) -> Site {
        if let Some(site) = self.site_of_new(purpose, call) {
            return site;
        }
        let (pointee, size) = (self.flow.of_result(call, &mut self.unit.types), self.product(factors));
        if purpose == Purpose::Heap && self.claim_behind(call, pointee, size.as_ref(), true) {
            return self.unit.site(purpose, call.location(), "");
        }
        self.site(purpose, call, self.flow.receiver(call), self.verdict(pointee, size.as_ref()))
    }

    fn site_of_free(&mut self, call: Value) -> Site {
        let symbol = call.callee().map(Value::name).unwrap_or_default();
        let name = crate::naming::demangle(&symbol, false).unwrap_or(symbol.into());
        self.unit.site(Purpose::Free, call.location(), &name)
    }

    fn allocator(&mut self, call: Value, row: Row) {
        let factors: Vec<_> = row.size.iter().map(|&index| call.operand(index)).collect();
        let site = match row.action {
            Action::Free | Action::Unmap => self.site_of_free(call),
            Action::Duplicate => self.site(
                Purpose::Heap,
                call,
                self.flow.receiver(call),
                Ok((TypeRef::Builtin(Builtin::Char), Shape::Array)),
            ),
            Action::AllocateThrough(slot) => {
                let (pointee, size) =
                    (self.pointee_through(call, call.operand(slot)), self.product(&factors));
                let name = self.flow.name_at(self.markers.look_through(call.operand(slot)));
                self.site(Purpose::Heap, call, name, self.verdict(pointee, size.as_ref()))
            }
            _ => self.site_of_result(Purpose::Heap, call, &factors),
        };
        match row.action {
            _ if !row.is_late(call) => record::emit(call, row, &site, self.unit),
            Action::Free => self.tags.attach_to_free(call, site),
            _ => self.tags.attach(&Builder::after(call), call, Tag::Block(site)),
        }
    }

    /// Libraries keep `malloc` in a table of hooks. The block is recorded ahead of any claim on it.
    fn through_pointer(&mut self, call: Value) {
        let Some((name, factors)) = allocators::called_through_pointer(call) else { return };
        let point = Builder::point_after(call);
        let (builder, arguments) =
            (Builder::before(point), call.arguments().map(Value::ty).collect::<Vec<_>>());
        let allocator = builder.module.declare_function(name, call.ty().function(&arguments));
        let builder =
            Builder::unlikely(builder.compare(Predicate::LLVMIntEQ, call.called_value(), allocator), point);
        let site = self.unit.site(Purpose::Heap, call.location(), "");
        let size = record::product(&builder, factors.iter().map(|&index| call.operand(index)));
        record::note(&builder, "__typeart_record", &[call, size, self.unit.id(&builder, &site)]);
    }

    /// A call of `alloca`, as opposed to a variable.
    fn alloca(&mut self, alloca: Value) {
        let count = alloca.operand(0);
        if alloca.allocated_type().integer_bits() == Some(8)
            && count.ty().integer_bits() == Some(64)
            && !self.flow.is_variable(alloca)
        {
            let site = self.site_of_result(Purpose::Stack, alloca, &[count]);
            self.tags.attach(&Builder::after(alloca), alloca, Tag::Block(site));
        }
    }

    fn pool(&mut self, call: Value, pool: &Pool) {
        let arguments = written_arguments(call);
        let numbered = |number: &u32| arguments.get((*number as usize).checked_sub(1)?).copied();
        let is_integer = |value: &Value| value.ty().integer_bits().is_some();
        let done = match pool {
            Pool::Allocate(allocator) => {
                let integers: Vec<_> = arguments.iter().copied().filter(is_integer).collect();
                let factors = match (
                    &allocator.size[..],
                    integers.iter().find(|&&value| self.markers.of(value).is_some()),
                ) {
                    ([], Some(&size))
                        if integers.len() == 2
                            && self.size(size).is_some_and(|size| size.is_bare())
                            && size == integers[1] =>
                    {
                        Some(integers)
                    }
                    ([], sized) => sized.or(integers.first()).map(|&size| vec![size]),
                    (numbers, _) => {
                        numbers.iter().map(|number| numbered(number).filter(is_integer)).collect()
                    }
                };
                factors.filter(|_| call.ty().is_pointer() && !call.must_be_tail_call()).map(|factors| {
                    let site = self.site_of_result(Purpose::Heap, call, &factors);
                    let builder = Builder::after(call);
                    let size = record::product(&builder, factors.into_iter());
                    record::note(
                        &builder,
                        "__typeart_record_pooled",
                        &[call, size, self.unit.id(&builder, &site)],
                    );
                })
            }
            Pool::Free(allocator) => {
                let last_pointer = || arguments.iter().copied().rfind(|value| value.ty().is_pointer());
                allocator
                    .pointer
                    .as_ref()
                    .map_or_else(last_pointer, numbered)
                    .filter(|value| value.ty().is_pointer())
                    .map(|block| {
                        let (builder, site) = (Builder::before(call), self.site_of_free(call));
                        record::note(
                            &builder,
                            "__typeart_forget_pooled",
                            &[block, self.unit.id(&builder, &site)],
                        );
                    })
            }
        };
        if done.is_none() {
            let site = self.site_of_free(call);
            let (file, name) =
                (self.unit.record.text(site.file).escape_debug(), self.unit.record.text(site.name));
            eprintln!(
                "{file}:{}:{}: warning: the option 'allocator' does not fit this call of {name}: an allocator takes an \
                 integer size and returns a pointer, and its free takes that pointer",
                site.line, site.column
            );
        }
    }

    /// `TYPEART_ID_OF`.
    fn type_id(&mut self, call: Value) {
        let size = call.arguments().next().and_then(|size| self.size(size));
        if let Some(term) = size.and_then(|size| size.terms.first().copied()) {
            let site =
                Site { ty: term.ty, ..self.unit.site(Purpose::Call, call.location(), "TYPEART_ID_OF") };
            let builder = Builder::before(call);
            call.replace_uses_with(builder.call(
                "__typeart_type_of_site",
                call.ty(),
                &[self.unit.id(&builder, &site)],
            ));
        }
    }
}
