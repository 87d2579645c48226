//! Runs the heap, stack and global stages on the kernels that ask for types, and links the device runtime.
//! `typeart_layout::track` has the scheme.
//!
//! A function on the way from such a kernel to a question or an allocation is copied, and the copy takes the
//! thread's table as its last argument. The original stays for all other callers, and there the functions of
//! `typeart_device.h` keep their bodies, which say "unknown". So a kernel that never asks does not change.
//!
//! Unlike on the host, all this happens before the optimiser. That gives every architecture of a build the same
//! sites, which the host relies on.

mod code;
mod graph;
mod kernel;

use super::Target;
use crate::describe::underlying;
use crate::escape::Escapes;
use crate::llvm::{Builder, Module, Node, Opcode, Value};
use crate::marker::Markers;
use crate::tag::Tags;
use crate::unit::Unit;
use crate::{global, heap, stack};
use code::Code;
use graph::Question;
use std::collections::HashMap;
use typeart_layout::device::Kernel;
use typeart_layout::track::{INFO_HEADER, Tracking};
use typeart_layout::{Purpose, Site, Space};
use typeart_options::Options;

struct Stage<'a> {
    code: Code<'a>,
    markers: &'a Markers,
    options: &'a Options,
    /// The copy of each function that takes a table.
    copies: HashMap<Value, Value>,
    /// How many variables each function pushes, by its original. Only those that lead to a question do.
    pushes: HashMap<Value, u64>,
    globals: HashMap<Value, Site>,
}

/// The type behind a null pointer that the header has loaded from a variable.
fn witnessed_type(call: Value, argument: usize, markers: &Markers) -> Option<Node> {
    let mut value = markers.look_through(call.operand(argument));
    while matches!(value.opcode()?, Opcode::LLVMPtrToInt | Opcode::LLVMLoad | Opcode::LLVMAddrSpaceCast) {
        value = value.operand(0);
    }
    let variable =
        call.function().local_variables().into_iter().find(|variable| variable.address == value)?;
    underlying(variable.node.facts().base)?.facts().base
}

fn replace(call: Value, answer: Value) {
    call.replace_uses_with(answer);
    call.erase();
}

impl Stage<'_> {
    fn answer(&mut self, call: Value, question: Question, table: Value) {
        let (builder, code) = (Builder::before(call), &mut self.code);
        let (address, spaces) = (code.address(&builder, call.operand(0)), code.spaces(call.operand(0)));
        if question == Question::Find {
            return replace(call, code.call(&builder, "find", &[table, address, spaces]));
        }
        let layout = code.unit.types.layout(witnessed_type(call, 1, self.markers));
        let site = Site {
            ty: layout.element,
            ..code.unit.site(Purpose::Call, call.location(), "TYPEART_DEVICE_ASSERT")
        };
        let [ty, assertion, each] =
            [code.type_number(site.ty), code.assertion(&site), layout.size / layout.element_size.max(1)]
                .map(|word| builder.module.word(word));
        let count = builder.multiply(call.operand(2), each);
        replace(call, code.call(&builder, "check", &[table, address, spaces, ty, count, assertion]));
    }

    /// The stack stage. A local is in the table for the whole call, so it must not share its memory.
    fn push_locals(&mut self, function: Value, table: Value, start: Value) -> u64 {
        let mut tags = Tags::default();
        stack::tag(&[function], self.markers, self.options, &mut tags);
        let found = tags.find(function.module());
        let mut locals = stack::escaping(function, &found, &Escapes::to_anything(), self.code.unit);
        found.erase();
        locals.retain(|(address, site)| {
            site.bytes.is_some() && (address.is_argument() || address.block().is_entry())
        });
        for (address, site) in &locals {
            let lifetimes: Vec<_> = address.users().filter(|user| user.calls("llvm.lifetime.")).collect();
            lifetimes.into_iter().for_each(Value::erase);
            self.code.push(&Builder::before(start), table, *address, site, Space::Private);
        }
        let count = function.module().word(locals.len() as u64);
        for exit in function.returns().filter(|_| !locals.is_empty()) {
            self.code.call(&Builder::before(exit), "pop", &[table, count]);
        }
        locals.len() as u64
    }

    /// The heap stage.
    fn record_blocks(&mut self, function: Value, table: Value) {
        for (call, allocation) in heap::on_device(function, self.markers, self.code.unit) {
            let Some((size, site)) = allocation else {
                let builder = Builder::before(call);
                self.code.call(&builder, "freed", &[table, builder.word(call.operand(0))]);
                continue;
            };
            let Ok(header) = u8::try_from(site.header) else { continue };
            let builder = Builder::after(call);
            let info =
                builder.module.word(self.code.info(&site, Space::Global) | u64::from(header) << INFO_HEADER);
            self.code.call(&builder, "allocated", &[table, builder.word(call), builder.word(size), info]);
        }
    }

    /// Makes `function`, which is `original` or a copy of it, use the table from `start` on.
    fn rewrite(&mut self, original: Value, function: Value, table: Value, start: Value) {
        if self.pushes.contains_key(&original) && self.options.stack {
            let count = self.push_locals(function, table, start);
            self.pushes.insert(original, count);
        }
        if self.options.heap {
            self.record_blocks(function, table);
        }
        for call in function.instructions().collect::<Vec<_>>() {
            if let Some(question) = Question::of(call) {
                self.answer(call, question, table);
            } else if let Some(&copy) = graph::followed(call).and_then(|callee| self.copies.get(&callee)) {
                call.redirect(copy, table);
            }
        }
    }
}

/// A place in the entry block that no stage erases. It is erased in the end.
fn starting_point(function: Value) -> Value {
    Builder::before(Builder::body_of(function)).freeze(function.module().word(0))
}

/// `None` if the module has no use for `typeart_device.h`.
pub fn instrument(
    module: Module,
    target: &Target,
    kernels: &[Kernel],
    markers: &Markers,
    options: &Options,
    unit: &mut Unit,
) -> Option<Tracking> {
    let calls = module.definitions().into_iter().flat_map(Value::instructions);
    let (ids, questions): (Vec<_>, Vec<_>) = calls
        .filter(|&call| Question::of(call).is_some())
        .partition(|&call| Question::of(call) == Some(Question::Id));
    let mut code = Code::new(module, target, &questions, unit);
    for call in ids {
        let ty = code.unit.types.layout(witnessed_type(call, 0, markers)).element;
        replace(call, call.ty().constant(code.type_number(ty)));
    }

    let is_question = |call| Question::of(call).is_some();
    let asking = graph::leading_to(&module.definitions(), is_question);
    let kernels = kernels.iter().filter_map(|kernel| Some((kernel, module.function(&kernel.symbol)?)));
    let (kernels, entries): (Vec<_>, Vec<_>) =
        kernels.filter(|(_, function)| asking.contains(function)).unzip();
    if entries.is_empty() {
        return None;
    }
    let reached = graph::reach(&entries);
    let needing = graph::leading_to(&reached, |call| is_question(call) || heap::is_on_device(call));
    let originals: Vec<_> =
        reached[entries.len()..].iter().copied().filter(|it| needing.contains(it)).collect();

    let mut candidates = global::Candidates::new(markers);
    if options.global {
        candidates.collect(module, markers);
    }
    let globals = candidates.among(module, &graph::variables(&reached), code.unit);
    code.link_runtime(entries[0]);
    let copies = originals.iter().map(|&it| (it, it.copy_with_parameter(code.table_pointer()))).collect();
    let pushes = asking.into_iter().map(|function| (function, 0)).collect();
    let mut stage = Stage { code, markers, options, copies, pushes, globals };
    for original in originals {
        let copy = stage.copies[&original];
        let (table, start) =
            (copy.parameters().last().expect("a copy takes the table"), starting_point(copy));
        stage.rewrite(original, copy, table, start);
        start.erase();
    }
    let twins: Vec<_> =
        kernels.into_iter().zip(entries).filter_map(|(it, entry)| stage.kernel(it, entry)).collect();
    let (twins, functions): (Vec<_>, Vec<_>) = twins.into_iter().unzip();
    let tracking = stage.code.finish(twins);
    let fingerprint = tracking.fingerprint();
    tracking
        .twins
        .iter()
        .zip(functions)
        .for_each(|(twin, function)| function.rename(&twin.symbol(fingerprint)));
    Some(tracking)
}
