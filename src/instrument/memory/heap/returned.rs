//! What a function hands out: a part of a block, or both new blocks and older ones, as a caching allocator does.
//! Another function, or another instance of a template, may have given an older block another type.

use super::allocators::Row;
use super::record::note;
use super::stage::Stage;
use crate::llvm::{Builder, Node, Opcode, Value};
use crate::source::describe::underlying;
use std::collections::HashSet;
use typeart_layout::entry;
use typeart_layout::{Purpose, Shape};

/// What is stored at an address.
fn stored_at(address: Value) -> impl Iterator<Item = Value> {
    let stores = address.users().filter(move |user| user.is(Opcode::LLVMStore) && user.operand(1) == address);
    stores.map(|store| store.operand(0))
}

fn loaded_from(value: Value) -> Option<Value> {
    value.is(Opcode::LLVMLoad).then(|| value.operand(0))
}

/// The returns before which code may go.
pub fn exits(function: Value) -> impl Iterator<Item = Value> {
    function.returns().filter(|exit| !exit.previous().is_some_and(Value::must_be_tail_call))
}

/// What the function's result points to, unless that is `void` or it is no pointer.
fn declared_pointee(function: Value) -> Option<Node> {
    underlying(underlying(*function.signature()?.first()?)?.facts().base)
}

impl Stage<'_> {
    /// Where these pointers come from, and everything on the way there, locals included.
    fn sources(&self, mut pending: Vec<Value>) -> (Vec<Value>, HashSet<Value>) {
        let (mut sources, mut seen) = (Vec::new(), HashSet::new());
        while let Some(value) = pending.pop().map(|value| self.markers.look_through(value)) {
            if !value.ty().is_pointer() || value.is_constant() || !seen.insert(value) {
                continue;
            }
            match loaded_from(value).filter(|address| address.is_alloca()) {
                Some(local) if seen.insert(local) => pending.extend(stored_at(local)),
                Some(_) => {}
                None if value.is(Opcode::LLVMPHI) => pending.extend(value.operands()),
                None => sources.push(value),
            }
        }
        (sources, seen)
    }

    fn results(&self, function: Value) -> Vec<Value> {
        self.sources(function.returns().flat_map(Value::operands).collect()).0
    }

    /// Whether the function returns this block as a `void*`, or an address inside it.
    pub(super) fn hands_out_part(&self, block: Value) -> bool {
        let headers = self.headers.get_or_init(|| {
            let function = block.function();
            let results =
                if declared_pointee(function).is_none() { self.results(function) } else { Vec::new() };
            let start = |it: Value| if it.is(Opcode::LLVMGetElementPtr) { it.operand(0) } else { it };
            self.sources(results.into_iter().map(start).collect()).0.into_iter().collect()
        });
        headers.contains(&block)
    }

    /// Whether the function hands out older pointers in the way that it does the new one from `slot`.
    pub(super) fn recycles(&self, function: Value, slot: Value) -> bool {
        let is_parameter = |local: &Value| local.is_alloca() && stored_at(*local).all(Value::is_argument);
        let out = loaded_from(slot).filter(is_parameter);
        let (sources, seen) = self.sources(match out {
            Some(out) => out.users().filter(|user| user.is(Opcode::LLVMLoad)).flat_map(stored_at).collect(),
            None => function.returns().flat_map(Value::operands).collect(),
        });
        let is_old = |source: &Value| !source.is_call() || Row::of(*source).is_none();
        sources.iter().any(is_old) && (out.is_some() || seen.contains(&slot))
    }

    /// Shows the runtime what such a function returns, as an empty placement new of the declared type. A block
    /// that holds something else there becomes bytes.
    pub(super) fn check_recycled(&mut self, function: Value) -> Option<()> {
        if self.typing_calls.is_empty() {
            return None;
        }
        let (recursions, sources): (Vec<_>, Vec<_>) =
            self.results(function).into_iter().partition(|it| it.is_call() && it.callee() == Some(function));
        let (new, old): (Vec<_>, Vec<_>) = sources.into_iter().partition(|it| self.typing_calls.contains(it));
        if new.is_empty() || old.iter().copied().all(Value::is_argument) {
            return None;
        }
        let layout = self.unit.types.layout(Some(declared_pointee(function)?));
        if layout.size == 0 || self.unit.types.is_raw_storage(layout.element) {
            return None;
        }
        // Code at the exit would keep the optimiser from making a loop of a recursion.
        let points: Vec<_> = if recursions.is_empty() {
            exits(function).map(|exit| (exit.operand(0), exit)).collect()
        } else {
            let can_follow = |it: &Value| it.opcode().is_some() && !(it.is_call() && it.must_be_tail_call());
            old.into_iter()
                .filter(can_follow)
                .map(|pointer| (pointer, Builder::point_after(pointer)))
                .collect()
        };
        for (pointer, point) in points {
            let site = self.site(Purpose::Wrapper, point, None, Ok((layout.element, Shape::Array)));
            let builder = Builder::before(point);
            let arguments = [pointer, builder.module.word(0), self.unit.id(&builder, &site)];
            note(&builder, entry::PLACE, &arguments);
        }
        Some(())
    }
}
