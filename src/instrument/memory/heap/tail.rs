//! Keeps the tail calls that pending code stands in the way of.
//!
//! `return xmalloc(n * sizeof(T))` needs its claim, and `return parse(p + sizeof(T), n - 1)` may need its jump, or a long
//! input overflows the stack. The pass cannot tell them apart, so the function gets both:
//!
//! ```c
//! if (muted || !(entered = tail_enter(...))) return callee(...);   // a jump
//! result = callee(...);
//! tail_leave(entered);
//! claim(result, ...);
//! ```
//!
//! The runtime refuses once many such calls are nested directly in one another.

use super::pending::Pending;
use crate::llvm::{Builder, Predicate, Value};
use foldhash::HashSet;
use typeart_layout::entry;

/// The pending code after a call, if nothing else of consequence happens before the function returns the call's result.
fn pending_before_return(call: Value) -> Option<Vec<Value>> {
    let is_pending = |instruction: &Value| Pending::of(*instruction).is_some();
    let way = call.way_out(|it| is_pending(&it) || (!it.has_effects() && it != it.block().terminator()))?;
    let returns_result = way.exit.operands().all(|value| way.results.contains(&value));
    returns_result.then(|| way.between.into_iter().filter(is_pending).collect())
}

/// Whether the call would be a jump in plain code.
pub fn is_before_return(call: Value) -> bool {
    call.is_tail_call() && pending_before_return(call).is_some()
}

/// The calls that would be in tail position but for some of this pending code, each with what follows it.
pub fn displaced<'a>(pending: impl Iterator<Item = &'a Value>) -> Vec<(Value, Vec<Value>)> {
    let mut seen = HashSet::default();
    let functions = pending.map(|call| call.function()).filter(|&function| seen.insert(function));
    let calls = functions.flat_map(Value::instructions).filter(|call| {
        call.is_tail_call()
            && !call.calls("llvm.")
            && !call.calls(entry::PREFIX)
            && !call.is_inline_assembly()
    });
    let found = calls.filter_map(|call| Some((call, pending_before_return(call)?)));
    found.filter(|(_, pending)| !pending.is_empty()).collect()
}

/// Makes the call a jump, unless `is_due` holds and the runtime agrees.
pub fn keep(call: Value, is_due: Value) {
    let builder = Builder::before(call);
    let (module, skipping) = (builder.module, builder.block());
    let asking = Builder::unlikely(is_due, call);
    let frame = asking.call("llvm.addressofreturnaddress.p0", module.pointer(), &[]);
    let arguments = module.word(8 * call.function().parameters().count() as u64);
    let stack_pointer = asking.call("llvm.stacksave.p0", module.pointer(), &[]);
    let answer = asking.call_runtime(entry::TAIL_ENTER, &[frame, arguments, stack_pointer]);

    let builder = Builder::before(call);
    let entered = builder.phi([(module.word(0), skipping), (answer, asking.block())]);
    call.tail_call_if(builder.compare(Predicate::LLVMIntEQ, entered, module.word(0)));
    Builder::after(call).call_runtime(entry::TAIL_LEAVE, &[entered]);
}
