//! The code that keeps a function's entries on the thread's shadow stack.
//!
//! On entry the function reserves entries for its locals of fixed size, by raising the stack's top. A local's
//! entry is filled while the local lives, and may be another's at other times. Variable-length arrays are pushed after those by calls of the runtime. On
//! every way out, the entries are cleared and the top is put back. The first entry opens the frame, and has an
//! address in the real frame, by which the runtime tells after a `longjmp` which frames are gone.
//!
//! A function that always makes many calls, or has many locals, has the runtime open and close its frame, and fill the
//! entries in its [`Busy`] places.
//!
//! A signal handler or another thread must never see a half-made entry. So the stores are volatile, and in this order:
//! raise the top before filling; write an entry's address last or with its other word; clear before lowering the top.

use super::lives::{self, Lives, is_exit};
use crate::llvm::{Builder, Busy, Module, Opcode, Predicate, Value};
use crate::source::unit::Unit;
use foldhash::{HashMap, HashSet};
use std::iter::repeat;
use typeart_layout::Site;
use typeart_layout::abi::{LOCALS_PER_CALL, MAX_FRAME_ENTRIES, OPENS_FRAME, STACK_SIZE_SHIFT};
use typeart_layout::entry;

const ENTRY_BYTES: u64 = 16;
/// A function with more locals than this is no short one.
const MANY_LOCALS: usize = 64;
/// How many marks of lifetimes are searched for the next user of an entry.
const REFILL_REACH: usize = 16;

/// Whether an entry is filled by one store in place of two: the cost of a short function is mostly its stores.
fn stores_pairs(function: Value) -> bool {
    let features = function.attribute_text("target-features");
    // The code generator of `-O0` has no fast way to make a vector.
    !function.has("optnone")
        && !features.is_some_and(|list| list.split(',').any(|feature| feature == "-sse2"))
}

struct Frame {
    module: Module,
    /// The shadow stack, which starts with its top and its limit. `None` if the runtime has opened the frame.
    stack: Option<Value>,
    /// The entry that opens the frame. Those of the fixed locals follow it.
    first: Value,
    count: u64,
    stores_pairs: bool,
}

impl Frame {
    /// Has the runtime reserve `count` entries before `body`, and fill the first with these locals, or with a mark.
    fn open(body: Value, count: u64, locals: &[(Value, Site)], unit: &mut Unit) -> Self {
        let builder = Builder::before(body);
        let (module, null) = (builder.module, builder.module.pointer().zero());
        let mut arguments = |leading, locals: Option<&[(Value, Site)]>| {
            let ids = locals.map_or(null, |locals| unit.id_address(&builder, &locals[0].1));
            let addresses =
                locals.map_or_else(|| vec![position(&builder)], |it| it.iter().map(|it| it.0).collect());
            Vec::from_iter(
                [leading, ids].into_iter().chain(addresses).chain(repeat(null)).take(2 + LOCALS_PER_CALL),
            )
        };
        let mut groups = locals.chunks(LOCALS_PER_CALL);
        let first = builder
            .call_runtime(entry::FRAME_OPEN, &arguments(module.int(32).constant(count), groups.next()));
        let frame = Self { module, stack: None, first, count, stores_pairs: stores_pairs(body.function()) };
        for (index, group) in (0..).step_by(LOCALS_PER_CALL).skip(1).zip(groups) {
            builder.call_runtime(entry::FRAME_EXTEND, &arguments(frame.entry(&builder, index), Some(group)));
        }
        frame
    }

    /// Raises the top by `count` entries, before the instruction `body`.
    fn reserve(body: Value, count: u64) -> Self {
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
        Self { module, stack: Some(stack), first, count, stores_pairs: stores_pairs(body.function()) }
    }

    /// Opens the frame with an entry that is no local.
    fn mark(&self, builder: &Builder) {
        self.fill(builder, 0, position(builder), self.module.word(OPENS_FRAME));
    }

    fn entry(&self, builder: &Builder, index: u64) -> Value {
        builder.offset(self.first, index * ENTRY_BYTES)
    }

    fn fill(&self, builder: &Builder, index: u64, address: Value, detail: Value) {
        if self.stores_pairs {
            builder.store_volatile(builder.pair([address, detail]), self.entry(builder, index));
        } else {
            builder.store_volatile(detail, builder.offset(self.first, index * ENTRY_BYTES + 8));
            builder.store_volatile(address, self.entry(builder, index));
        }
    }

    fn clear(&self, builder: &Builder, index: u64) {
        builder.store_volatile(self.module.word(0), self.entry(builder, index));
    }

    /// Locals of disjoint scopes may come to share their memory, so each is entered only while it lives. The runtime
    /// does that at the `busy` starts of lifetimes.
    fn enter(
        &self,
        index: u64,
        (address, site): &(Value, Site),
        busy: &HashSet<Value>,
        body: Value,
        unit: &mut Unit,
    ) {
        let starts = lives::starts(*address);
        let from_entry = starts.is_empty().then(|| (Builder::before(body), self.stack.is_none()));
        let points = starts.into_iter().map(|start| (Builder::after(start), busy.contains(&start)));
        let flags = if index == 0 { OPENS_FRAME } else { 0 };
        for (builder, is_busy) in points.chain(from_entry) {
            if is_busy {
                let arguments = [self.entry(&builder, index), unit.id_address(&builder, site), *address];
                builder.call_runtime(entry::FRAME_FILL, &arguments);
            } else {
                let size = self.module.word(site.bytes.unwrap_or(0) << STACK_SIZE_SHIFT | flags);
                self.fill(&builder, index, *address, builder.or(builder.word(unit.id(&builder, site)), size));
            }
        }
    }

    fn own_stack(&self) -> Value {
        self.stack.expect("a frame with arrays of variable length is reserved inline")
    }

    fn track_dynamic(&self, alloca: Value, site: &Site, unit: &mut Unit) {
        let builder = Builder::after(alloca);
        let element = self.module.word(self.module.size_of(alloca.allocated_type()));
        let size = builder.multiply(builder.word(alloca.operand(0)), element);
        builder.call_runtime(entry::STACK_PUSH, &[self.own_stack(), alloca, size, unit.id(&builder, site)]);
    }

    /// Pops the entries from `index` on whose locals lie below `bound`.
    fn pop_dynamic(&self, builder: &Builder, index: u64, bound: Value) {
        builder.call_runtime(
            entry::STACK_POP,
            &[self.own_stack(), self.entry(builder, index), builder.word(bound)],
        );
    }

    fn leave(&self, exit: Value, has_dynamic: bool) {
        // A tail call uses none of the locals, and must stay last to remain one.
        let builder = Builder::before(exit.previous().filter(|call| is_tail_call(*call)).unwrap_or(exit));
        match self.stack {
            None => {
                _ = builder
                    .call_runtime(entry::FRAME_CLOSE, &[self.first, self.module.int(32).constant(self.count)])
            }
            Some(_) if has_dynamic => self.pop_dynamic(&builder, 0, self.module.word(u64::MAX)),
            Some(stack) => {
                (0..self.count).rev().for_each(|index| self.clear(&builder, index));
                builder.store_volatile(self.first, stack);
            }
        }
    }
}

/// An address in the real frame.
fn position(builder: &Builder) -> Value {
    builder.call("llvm.addressofreturnaddress.p0", builder.module.pointer(), &[])
}

/// Takes out up to `most` locals whose entries can open the frame, which saves the entry for a mark. They must lie in the
/// real frame, which under a sanitizer they may not, and live from before the first call to the end. Their ids follow one another.
fn take_openers(
    locals: &mut Vec<(Value, Site)>,
    most: usize,
    lives: &Lives,
    body: Value,
    unit: &mut Unit,
) -> Vec<(Value, Site)> {
    let function = body.function();
    let moves_locals =
        ["sanitize_address", "sanitize_hwaddress", "safestack"].iter().any(|a| function.has(a));
    let is_call = |instruction: &Value| instruction.is_call() && !instruction.calls("llvm.");
    let prologue: HashSet<_> = std::iter::once(body)
        .chain(body.following())
        .take_while(|instruction| !is_call(instruction))
        .collect();
    let mut positions = Vec::new();
    let opens = |(local, site): &mut (Value, Site)| {
        let can_open = positions.len() < most
            && !moves_locals
            && local.is_alloca()
            && lives::starts(*local).iter().all(|start| prologue.contains(start))
            && lives.early_ends(*local).is_empty();
        let position = can_open.then(|| unit.position(site));
        let next = position.filter(|&it| positions.last().is_none_or(|last| last + 1 == it));
        positions.extend(next);
        next.is_some()
    };
    locals.extract_if(.., opens).collect()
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
    let is_static = |alloca: Value| alloca.block().is_entry() && alloca.operand(0).is_constant();
    let dynamic: Vec<_> = dynamic.into_iter().filter(|(alloca, _)| !is_static(*alloca)).collect();
    let is_compact = dynamic.is_empty() && (fixed.len() > MANY_LOCALS || Busy::on_every_path(function));
    let openers =
        take_openers(&mut fixed, if is_compact { MAX_FRAME_ENTRIES } else { 1 }, &lives, body, unit);
    let taken = openers.len().max(1) as u64;
    let entries =
        lives.share(fixed.iter().map(|(address, _)| *address)).into_iter().map(|index| index + taken);
    let fixed: Vec<_> = entries.zip(fixed).filter(|(index, _)| *index < MAX_FRAME_ENTRIES as u64).collect();
    let count = fixed.iter().map(|(index, _)| index + 1).max().unwrap_or(taken);
    let starts =
        fixed.iter().flat_map(|(index, (local, _))| lives::starts(*local).into_iter().zip(repeat(*index)));
    let starts: HashMap<_, _> = starts.collect();
    let busy = Busy::among(starts.keys().copied().filter(|_| is_compact || fixed.len() > MANY_LOCALS));
    // An entry that the runtime refills at once need not be cleared.
    let is_refilled = |end: Value, index| {
        let idle = end.following().take_while(|it| it.calls("llvm.lifetime.") || it.calls("llvm.assume"));
        idle.take(REFILL_REACH).any(|it| busy.contains(&it) && starts[&it] == index)
    };
    let ends =
        fixed.iter().flat_map(|(index, (local, _))| lives.early_ends(*local).into_iter().zip(repeat(*index)));
    let ends: Vec<_> = ends.filter(|&(end, index)| !is_refilled(end, index)).collect();

    // Whatever is inserted before `body` from now on follows the reservation.
    let frame =
        if is_compact { Frame::open(body, count, &openers, unit) } else { Frame::reserve(body, count) };
    match openers.first() {
        _ if is_compact => {}
        Some(opener) => frame.enter(0, opener, &busy, body, unit),
        None => frame.mark(&Builder::before(body)),
    }
    fixed.iter().for_each(|(index, local)| frame.enter(*index, local, &busy, body, unit));
    ends.into_iter().for_each(|(end, index)| frame.clear(&Builder::before(end), index));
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
    fixed.into_iter().map(|(_, local)| local).chain(openers).collect()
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
