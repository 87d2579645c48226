//! Where the pointers that a function returns come from, which unoptimised code shows through its locals.
//!
//! Two idioms need it. In `return header + 1`, the function hands out only a part of its block. And a caching
//! allocator returns both new blocks and older ones, to which another function, or another instance of its template,
//! may have given another type:
//!
//! ```c++
//! template <class T> T* get(size_t n) { return (T*)(spare ? spare : malloc(n * sizeof(T))); }
//! ```

use super::allocators::Row;
use super::pending::Pending;
use super::stage::Stage;
use crate::llvm::{Block, Builder, Node, Opcode, Value};
use crate::source::describe::underlying;
use crate::source::marker::Markers;
use foldhash::HashSet;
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

pub struct Sources {
    /// Calls, arguments, pointer arithmetic, and loads from anything but a local. Constants are left out.
    pub origins: Vec<Value>,
    /// These and everything on the way from them, locals included.
    passed: HashSet<Value>,
}

/// Follows pointers back through conditionals, and through all stores to the locals that they are loaded from.
pub fn sources(mut pending: Vec<Value>, markers: &Markers) -> Sources {
    let (mut origins, mut passed) = (Vec::new(), HashSet::default());
    while let Some(value) = pending.pop().map(|value| markers.look_through(value)) {
        if !value.ty().is_pointer() || value.is_constant() || !passed.insert(value) {
            continue;
        }
        match loaded_from(value).filter(|address| address.is_alloca()) {
            Some(local) if passed.insert(local) => pending.extend(stored_at(local)),
            Some(_) => {}
            None if value.is(Opcode::LLVMPHI) => pending.extend(value.operands()),
            None => origins.push(value),
        }
    }
    Sources { origins, passed }
}

/// The origins of the pointers that a function returns.
pub fn results(function: Value, markers: &Markers) -> Vec<Value> {
    let exits = function.blocks().map(Block::terminator).filter(|exit| exit.is(Opcode::LLVMRet));
    sources(exits.flat_map(Value::operands).collect(), markers).origins
}

impl Stage<'_> {
    fn results(&self, function: Value) -> Vec<Value> {
        self.results.get_or_init(|| results(function, self.markers)).clone()
    }

    /// Whether the call is like that in `void* get(size_t n) { return pool_get(n); }`, where the function's own
    /// callers make a claim on the result.
    pub(super) fn is_passed_on(&self, call: Value) -> bool {
        let function = call.function();
        function.parameters().any(|parameter| parameter.ty().integer_bits().is_some())
            && self.results(function).contains(&call)
    }

    /// Whether the function returns this block as a `void*`, or an address inside it.
    pub(super) fn hands_out_part(&self, block: Value) -> bool {
        let headers = self.headers.get_or_init(|| {
            let function = block.function();
            let results =
                if declared_pointee(function).is_none() { self.results(function) } else { Vec::new() };
            let start = |it: Value| if it.is(Opcode::LLVMGetElementPtr) { it.operand(0) } else { it };
            sources(results.into_iter().map(start).collect(), self.markers).origins.into_iter().collect()
        });
        headers.contains(&block)
    }

    /// For `cudaMalloc(slot, size)`: whether the function also hands out older pointers in the way that it does this
    /// new one, which is through an out parameter or as its result.
    pub(super) fn recycles(&self, function: Value, slot: Value) -> bool {
        let is_parameter = |local: &Value| local.is_alloca() && stored_at(*local).all(Value::is_argument);
        let out = loaded_from(slot).filter(is_parameter);
        let handed_out = match out {
            Some(out) => out.users().filter(|user| user.is(Opcode::LLVMLoad)).flat_map(stored_at).collect(),
            None => function.returns().flat_map(Value::operands).collect(),
        };
        let Sources { origins, passed } = sources(handed_out, self.markers);
        let is_old = |source: &Value| !source.is_call() || Row::of(*source).is_none();
        origins.iter().any(is_old) && (out.is_some() || passed.contains(&slot))
    }

    /// For a function that returns a `T*` both from its own allocation and from elsewhere: shows the runtime each
    /// result, so that a block which holds something else there becomes bytes.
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
            Pending::Recycled.emit(&builder, &[pointer, self.unit.id(&builder, &site)]);
        }
        Some(())
    }
}
