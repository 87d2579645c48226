//! Rewrites one function so that it keeps the thread's table up to date, and answers its questions from it.

use super::code::Code;
use super::graph::{self, Question};
use crate::llvm::{Builder, Node, Opcode, Value};
use crate::memory::escape::Escapes;
use crate::memory::{heap, stack};
use crate::source::describe::underlying;
use crate::source::marker::Markers;
use crate::source::tag::{self, Tags};
use foldhash::HashMap;
use typeart_layout::track::INFO_HEADER;
use typeart_layout::{Purpose, Site, Space};
use typeart_options::Options;

pub struct Stage<'a> {
    pub code: Code<'a>,
    pub markers: &'a Markers,
    pub options: &'a Options,
    /// The copy of each function that takes a table.
    pub copies: HashMap<Value, Value>,
    /// How many variables each function adds to the table, by its original. Only the functions that lead to a
    /// question are listed, since no other's locals can be asked about.
    pub pushes: HashMap<Value, u64>,
    pub globals: HashMap<Value, Site>,
}

/// The type that a macro of the header names. It passes T as `T* variable = 0; question(..., (unsigned
/// long)variable)`.
pub fn named_type(call: Value, argument: usize, markers: &Markers) -> Option<Node> {
    let mut value = markers.look_through(call.operand(argument));
    while matches!(value.opcode()?, Opcode::LLVMPtrToInt | Opcode::LLVMLoad | Opcode::LLVMAddrSpaceCast) {
        value = value.operand(0);
    }
    let variable =
        call.function().local_variables().into_iter().find(|variable| variable.address == value)?;
    underlying(variable.node.facts().base)?.facts().base
}

pub fn replace(call: Value, answer: Value) {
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
        let layout = code.unit.types.layout(named_type(call, 1, self.markers));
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

    /// The stack stage. Returns how many locals it has pushed. A local is in the table for the whole call, so
    /// it loses its lifetime markers, by which it could share its memory with another.
    fn push_locals(&mut self, function: Value, table: Value, start: Value) -> u64 {
        let mut tags = Tags::default();
        stack::tag(&[function], self.markers, self.options, &mut tags);
        let found = tags.find(function.module());
        let mut locals = stack::escaping(function, &found, &Escapes::to_anything(), self.code.unit);
        tag::erase(function.module());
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
    pub fn rewrite(&mut self, original: Value, function: Value, table: Value, start: Value) {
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

/// A dummy instruction at the start of the function, to insert code before. Any real one might be erased
/// meanwhile. The caller erases it.
pub fn starting_point(function: Value) -> Value {
    Builder::before(Builder::body_of(function)).freeze(function.module().word(0))
}
