//! Code that follows a call which may have allocated, and that is written out only after the optimiser.
//!
//! Until then it is one call of a function that does not exist, with all that it needs as arguments. That has no branch
//! and no local, so the optimiser treats the code around it nearly as it would without, and still marks the call before
//! it as a tail call, which `tail` relies on.

use super::record::note;
use super::tail;
use crate::llvm::{Builder, Busy, Module, Opcode, Predicate, Value};
use foldhash::{HashMap, HashSet};
use typeart_layout::abi::{CLAIM_SIZES, CLOCK_OFFSET};
use typeart_layout::entry;

/// The arguments of each start with a pointer and a site's id.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pending {
    /// Then the clock before the call, and the call's sizes.
    Claim,
    /// The same, where a `sizeof` among those makes it likely that the call allocates.
    SizedClaim,
    /// The same, for a pointer to where the block's address may be.
    ClaimThrough,
    /// The pointer is about to be returned as the site's type.
    Recycled,
    /// Then a size, the function that was called, and the allocator that this must be for the block to be recorded.
    Record,
}

impl Pending {
    const ALL: [Self; 5] = [Self::Claim, Self::SizedClaim, Self::ClaimThrough, Self::Recycled, Self::Record];

    fn symbol(self) -> &'static str {
        match self {
            Self::Claim => "__typeart_pending_claim",
            Self::SizedClaim => "__typeart_pending_sized_claim",
            Self::ClaimThrough => "__typeart_pending_claim_through",
            Self::Recycled => "__typeart_pending_recycled",
            Self::Record => "__typeart_pending_record",
        }
    }

    pub fn of(call: Value) -> Option<Self> {
        let name = call.callee()?.name();
        Self::ALL.into_iter().find(|pending| pending.symbol() == name)
    }

    pub fn emit(self, builder: &Builder, arguments: &[Value]) {
        let call = builder.call(self.symbol(), builder.module.void(), arguments);
        call.forbid_tail_call();
        // The runtime reads only slots in memory that it tracks, so that claim must make its slot escape.
        if self != Self::ClaimThrough {
            call.callee().inspect(|function| function.only_takes_notes());
        }
    }
}

fn calls_of(module: Module, symbol: &str) -> Vec<Value> {
    module.function(symbol).into_iter().flat_map(Value::direct_calls).collect()
}

pub fn read_clock(builder: &Builder) -> Value {
    builder.load_volatile(builder.module.int(64), builder.offset(builder.thread_state(), CLOCK_OFFSET))
}

/// Moves the load of a site's id, and the `or` with its evidence, to the one call that will need them.
fn sink_id(id: Value, call: Value) {
    let is_load = id.is(Opcode::LLVMLoad) && id.operand(0).is_constant();
    if (is_load || id.is(Opcode::LLVMOr)) && id.users().all(|user| user == call) {
        id.move_before(call);
        sink_id(id.operand(0), id);
    }
}

#[derive(Default)]
struct Lowering {
    /// The sized claims that need no test of their own, unless a tail call depends on that.
    busy: HashSet<Value>,
    /// For each claim, the word that the runtime sets to 1 to mute it.
    flags: HashMap<Value, Value>,
    /// For each function, the local in which its claims pass the clock and the sizes.
    requests: HashMap<Value, Value>,
}

impl Lowering {
    fn flag(&mut self, claim: Value) -> Value {
        let module = claim.function().module();
        let define = || module.define_global("__typeart_muted", module.word(0), false, 8);
        *self.flags.entry(claim).or_insert_with(define)
    }

    /// Whether a claim is to be made after a call that has recorded so many blocks. One comparison tests both that it is
    /// not muted and that there are any.
    fn is_heard(&mut self, builder: &Builder, claim: Value, blocks: Value) -> Value {
        builder.compare(Predicate::LLVMIntUGE, blocks, builder.load(blocks.ty(), self.flag(claim)))
    }

    /// Whether the pending code is worth a tail call, as far as can be told before that call.
    fn is_due(&mut self, builder: &Builder, pending: Value, call: Value) -> Value {
        match Pending::of(pending) {
            Some(Pending::Claim | Pending::SizedClaim) => {
                self.is_heard(builder, pending, builder.module.word(0))
            }
            Some(Pending::Record)
                if pending.operand(3) == call.called_value() && pending.operand(4).is_constant() =>
            {
                builder.compare(Predicate::LLVMIntEQ, pending.operand(3), pending.operand(4))
            }
            _ => builder.module.int(1).constant(1),
        }
    }

    fn request(&mut self, builder: &Builder, claim: Value) -> Value {
        let define = || builder.local(builder.module.int(64).array(1 + CLAIM_SIZES));
        let request = *self.requests.entry(claim.function()).or_insert_with(define);
        for (index, word) in (0..).zip(claim.arguments().skip(2)) {
            builder.store(word, builder.offset(request, 8 * index));
        }
        request
    }

    fn write_out(&mut self, call: Value, pending: Pending) {
        let (builder, pointer, site) = (Builder::before(call), call.operand(0), call.operand(1));
        let blocks = || builder.subtract(read_clock(&builder), call.operand(2));
        match pending {
            Pending::SizedClaim if self.busy.contains(&call) && !self.flags.contains_key(&call) => {
                let claim = builder.call_runtime(entry::CLAIM_SIZED, &Vec::from_iter(call.arguments()));
                call.erase();
                sink_id(site, claim);
            }
            Pending::Claim | Pending::SizedClaim => {
                let builder = Builder::unlikely(self.is_heard(&builder, call, blocks()), call);
                let arguments = [pointer, site, self.request(&builder, call), self.flag(call)];
                let claim = builder.call_runtime(entry::CLAIM_OR_MUTE, &arguments);
                call.erase();
                sink_id(site, claim);
            }
            Pending::ClaimThrough => {
                let has_allocated = builder.compare(Predicate::LLVMIntNE, blocks(), builder.module.word(0));
                let builder = Builder::unlikely(has_allocated, call);
                builder.call_runtime(entry::CLAIM_THROUGH, &[pointer, site, self.request(&builder, call)]);
            }
            // To the runtime it is a placement new of no elements.
            Pending::Recycled => note(&builder, entry::PLACE, &[pointer, builder.module.word(0), site]),
            Pending::Record => {
                let is_allocator = builder.compare(Predicate::LLVMIntEQ, call.operand(3), call.operand(4));
                note(
                    &Builder::unlikely(is_allocator, call),
                    entry::RECORD,
                    &[pointer, call.operand(2), site],
                );
            }
        }
    }
}

/// Writes out the pending code that the optimiser has left.
pub fn lower(module: Module) {
    let busy = Busy::among(calls_of(module, Pending::SizedClaim.symbol()).into_iter());
    let mut lowering = Lowering { busy, ..Default::default() };
    let all = Pending::ALL.map(|pending| (pending, calls_of(module, pending.symbol())));
    for (call, following) in tail::displaced(all.iter().flat_map(|(_, calls)| calls)) {
        let builder = Builder::before(call);
        let each_due = following.into_iter().map(|pending| lowering.is_due(&builder, pending, call));
        let is_due = each_due.fold(module.int(1).zero(), |any, is_due| builder.or(is_due, any));
        tail::keep(call, is_due);
    }
    for (pending, calls) in all {
        calls.into_iter().for_each(|call| lowering.write_out(call, pending));
    }
    erase_pending(module);
    // Reading the clock had to be a call until now, so that the optimiser kept it in order with the allocators.
    for call in calls_of(module, entry::CLOCK.symbol) {
        call.replace_uses_with(read_clock(&Builder::before(call)));
        call.erase();
    }
}

/// Removes the calls that stand for pending code, which would not link.
pub fn erase_pending(module: Module) {
    for function in Pending::ALL.into_iter().filter_map(|pending| module.function(pending.symbol())) {
        function.direct_calls().collect::<Vec<_>>().into_iter().for_each(Value::erase);
        function.delete();
    }
}
