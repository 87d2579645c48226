//! The code that keeps a function's entries on the thread's shadow stack.
//!
//! On entry the function reserves entries for its locals of fixed size, by raising the stack's top. A local's
//! entry is filled while the local lives, and may be another's at other times. Variable-length arrays are pushed after those by calls of the runtime. On
//! every way out, the entries are cleared and the top is put back. The first entry opens the frame, and has an
//! address in the real frame, by which the runtime tells after a `longjmp` which frames are gone.
//!
//! A signal handler or another thread must never see a half-made entry. So the stores are volatile, and in this order:
//! raise the top before filling; write an entry's address last or with its other word; clear before lowering the top.

use super::lives::{self, Lives, is_exit};
use crate::llvm::{Builder, Module, Opcode, Predicate, Value};
use crate::source::unit::Unit;
use std::collections::HashSet;
use typeart_layout::Site;
use typeart_layout::abi::{MAX_FRAME_ENTRIES, OPENS_FRAME, STACK_SIZE_SHIFT};
use typeart_layout::entry;

const ENTRY_BYTES: u64 = 16;
/// A function with more locals than this is no short one, and gets the code that is quickest to compile.
const MANY_LOCALS: u64 = 64;

/// How an entry is filled.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Fill {
    /// One store in place of two: the cost of a short function is mostly its stores.
    Pair,
    Words,
    /// As `Words`, with an opaque address. Scoped locals come to share a stack slot, and the code generator would take
    /// quadratic time to find that all their addresses are the same.
    OpaqueWords,
}

impl Fill {
    fn of(function: Value, locals: usize) -> Self {
        let features = function.attribute_text("target-features");
        if function.has("optnone") {
            // The code generator of `-O0` has no fast way to make either of the others.
            Self::Words
        } else if locals as u64 > MANY_LOCALS {
            Self::OpaqueWords
        } else if features.is_some_and(|list| list.split(',').any(|feature| feature == "-sse2")) {
            Self::Words
        } else {
            Self::Pair
        }
    }
}

struct Frame {
    module: Module,
    /// The shadow stack, which starts with its top and its limit.
    stack: Value,
    /// The entry that opens the frame. Those of the fixed locals follow it.
    first: Value,
    count: u64,
    fill: Fill,
}

impl Frame {
    /// Raises the top by `count` entries, before the instruction `body`.
    fn reserve(body: Value, count: u64, fill: Fill) -> Self {
        let builder = Builder::before(body);
        let (module, pointer) = (builder.module, builder.module.pointer());
        let stack = builder.load(pointer, builder.thread_state());
        let (top, limit) = (builder.load(pointer, stack), builder.load(pointer, builder.offset(stack, 8)));
        let end = builder.offset(top, count * ENTRY_BYTES);
        let is_full = builder.compare(Predicate::LLVMIntUGT, end, limit);
        let usual = builder.block();

        let slow = Builder::unlikely(is_full, body);
        let room = slow.call_runtime(entry::STACK_ROOM, &[module.word(count)]);
        let (other_stack, other_top) = (slow.field(room, 0), slow.field(room, 1));
        let other_end = slow.offset(other_top, count * ENTRY_BYTES);

        let builder = Builder::before(body);
        let stack = builder.phi([(stack, usual), (other_stack, slow.block())]);
        let first = builder.phi([(top, usual), (other_top, slow.block())]);
        builder.store_volatile(builder.phi([(end, usual), (other_end, slow.block())]), stack);
        Self { module, stack, first, count, fill }
    }

    /// Opens the frame with an entry that is no local.
    fn mark(&self, builder: &Builder) {
        let position = builder.call("llvm.addressofreturnaddress.p0", self.module.pointer(), &[]);
        self.fill(builder, 0, position, self.module.word(OPENS_FRAME));
    }

    fn entry(&self, builder: &Builder, index: u64) -> Value {
        builder.offset(self.first, index * ENTRY_BYTES)
    }

    fn fill(&self, builder: &Builder, index: u64, address: Value, detail: Value) {
        if self.fill == Fill::Pair {
            builder.store_volatile(builder.pair([address, detail]), self.entry(builder, index));
        } else {
            let address = if self.fill == Fill::OpaqueWords { builder.opaque(address) } else { address };
            builder.store_volatile(detail, builder.offset(self.first, index * ENTRY_BYTES + 8));
            builder.store_volatile(address, self.entry(builder, index));
        }
    }

    fn clear(&self, builder: &Builder, index: u64) {
        builder.store_volatile(self.module.word(0), self.entry(builder, index));
    }

    /// Locals of disjoint scopes may come to share their memory, so each is entered only while it lives.
    fn track_fixed(
        &self,
        index: u64,
        (address, site): &(Value, Site),
        lives: &Lives,
        body: Value,
        unit: &mut Unit,
    ) {
        let (address, starts) = (*address, lives::starts(*address));
        let points = if starts.is_empty() {
            vec![Builder::before(body)]
        } else {
            starts.into_iter().map(Builder::after).collect()
        };
        let flags = if index == 0 { OPENS_FRAME } else { 0 };
        for builder in points {
            let size = self.module.word(site.bytes.unwrap_or(0) << STACK_SIZE_SHIFT | flags);
            self.fill(&builder, index, address, builder.or(builder.word(unit.id(&builder, site)), size));
        }
        for end in lives.early_ends(address) {
            self.clear(&Builder::before(end), index);
        }
    }

    fn track_dynamic(&self, alloca: Value, site: &Site, unit: &mut Unit) {
        let builder = Builder::after(alloca);
        let element = self.module.word(self.module.size_of(alloca.allocated_type()));
        let size = builder.multiply(builder.word(alloca.operand(0)), element);
        builder.call_runtime(entry::STACK_PUSH, &[self.stack, alloca, size, unit.id(&builder, site)]);
    }

    /// Pops the entries from `index` on whose locals lie below `bound`.
    fn pop_dynamic(&self, builder: &Builder, index: u64, bound: Value) {
        builder
            .call_runtime(entry::STACK_POP, &[self.stack, self.entry(builder, index), builder.word(bound)]);
    }

    fn leave(&self, exit: Value, has_dynamic: bool) {
        // A tail call uses none of the locals, and must stay last to remain one.
        let builder = Builder::before(exit.previous().filter(|call| is_tail_call(*call)).unwrap_or(exit));
        if has_dynamic || self.count > MANY_LOCALS {
            return self.pop_dynamic(&builder, 0, self.module.word(u64::MAX));
        }
        (0..self.count).rev().for_each(|index| self.clear(&builder, index));
        builder.store_volatile(self.first, self.stack);
    }
}

/// The local whose entry can open the frame, which saves the entry for a mark. It must lie in the real frame,
/// which under a sanitizer it may not, and live from before the first call to the end.
fn opener(function: Value, locals: &[(Value, Site)], lives: &Lives, body: Value) -> Option<usize> {
    let moves_locals =
        ["sanitize_address", "sanitize_hwaddress", "safestack"].iter().any(|a| function.has(a));
    let is_call = |instruction: &Value| instruction.is_call() && !instruction.calls("llvm.");
    let prologue: HashSet<_> = std::iter::once(body)
        .chain(body.following())
        .take_while(|instruction| !is_call(instruction))
        .collect();
    locals.iter().position(|&(local, _)| {
        !moves_locals
            && local.is_alloca()
            && lives::starts(local).iter().all(|start| prologue.contains(start))
            && lives.early_ends(local).is_empty()
    })
}

fn is_tail_call(instruction: Value) -> bool {
    instruction.is_tail_call() && instruction.next().is_some_and(|next| next.is(Opcode::LLVMRet))
}

/// Has exceptions pop the frame, wherever they are caught.
fn pop_on_unwind(function: Value) {
    let module = function.module();
    let of_c = || module.declare_function("__gcc_personality_v0", module.int(32).function(&[]));
    let cpp = module.function("__gxx_personality_v0");
    if function.may_unwind() {
        function.unwind_through_resume(cpp.unwrap_or_else(of_c));
    } else if cpp.is_none() && !function.has_personality() && function.has("uwtable") {
        // C is compiled as if nothing unwinds, yet exceptions pass through it.
        function.set_personality(module.declare_entry(entry::PERSONALITY));
    }
}

/// Gives the function a frame with these locals. Returns those of fixed size that have found room in it.
pub fn emit(function: Value, locals: Vec<(Value, Site)>, unit: &mut Unit) -> Vec<(Value, Site)> {
    let is_fixed = |(address, site): &(Value, Site)| {
        address.is_argument()
            || (address.block().is_entry() && address.operand(0).is_constant() && site.bytes.is_some())
    };
    let (mut fixed, dynamic): (Vec<_>, Vec<_>) = locals.into_iter().partition(is_fixed);
    if fixed.iter().any(|(address, _)| address.is_argument()) {
        // Unlike a local, a parameter in the caller's memory may be used by a tail call.
        let may_stay = |call: &Value| call.is_tail_call() && !call.must_be_tail_call();
        function.instructions().filter(may_stay).for_each(Value::forbid_tail_call);
    }
    function.return_after_tail_calls();
    pop_on_unwind(function);
    let instructions: Vec<_> = function.instructions().collect();
    let body = Builder::body_of(function);
    let lives = Lives::new(function);
    let opener = opener(function, &fixed, &lives, body).map(|index| (0, fixed.remove(index)));
    let has_mark = opener.is_none();
    let entries = lives.share(fixed.iter().map(|(address, _)| *address)).into_iter().map(|index| index + 1);
    let others = entries.zip(fixed).filter(|(index, _)| *index < MAX_FRAME_ENTRIES as u64);
    let fixed: Vec<_> = opener.into_iter().chain(others).collect();
    // Whatever is inserted before `body` from now on follows the reservation.
    let count = 1 + fixed.iter().map(|(index, _)| *index).max().unwrap_or(0);
    let frame = Frame::reserve(body, count, Fill::of(function, fixed.len()));
    if has_mark {
        frame.mark(&Builder::before(body));
    }
    for (index, local) in &fixed {
        frame.track_fixed(*index, local, &lives, body, unit);
    }
    let dynamic: Vec<_> = dynamic.into_iter().filter(|(alloca, _)| !alloca.block().is_entry()).collect();
    dynamic.iter().for_each(|(alloca, site)| frame.track_dynamic(*alloca, site, unit));
    for instruction in instructions {
        if is_exit(instruction) {
            frame.leave(instruction, !dynamic.is_empty());
        } else if !dynamic.is_empty() && instruction.calls("llvm.stackrestore") {
            frame.pop_dynamic(&Builder::before(instruction), frame.count, instruction.operand(0));
        } else if !dynamic.is_empty() && lands_jumps(&instruction) {
            let builder = Builder::after(instruction);
            frame.pop_dynamic(&builder, frame.count, stack_pointer(&builder));
        }
    }
    fixed.into_iter().map(|(_, local)| local).collect()
}

/// Whether control may come back to the call from a deeper frame, as it does to `setjmp`.
fn lands_jumps(call: &Value) -> bool {
    call.callee().is_some_and(|callee| {
        callee.has("returns_twice") || matches!(&*callee.name(), "llvm.eh.sjlj.setjmp" | "swapcontext")
    }) && !call.must_be_tail_call()
}

fn stack_pointer(builder: &Builder) -> Value {
    builder.call("llvm.stacksave.p0", builder.module.pointer(), &[])
}

/// After `setjmp` and its like, pops the frames that were left without returning.
pub fn pop_after_jumps(function: Value) {
    for call in function.instructions().filter(lands_jumps).collect::<Vec<_>>() {
        if call.calls("swapcontext") {
            Builder::before(call).call_runtime(entry::STACK_SWITCH, &[]);
        }
        let builder = Builder::after(call);
        builder.call_runtime(entry::STACK_UNWIND, &[stack_pointer(&builder)]);
    }
}
