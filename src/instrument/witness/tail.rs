//! Where code would cost a tail call. A correct program may rely on one to stay within its stack.

use super::END_LOAN;
use crate::llvm::{Opcode, Value};
use crate::source::marker::Markers;

/// Before the optimiser: whether it could make a jump of this call. It makes a loop even of `return 1 + f(...)`.
pub fn may_become_tail_call(call: Value) -> bool {
    let idle = |it: Value| match it.opcode() {
        Some(Opcode::LLVMLoad) => it.operand(0).is_alloca(),
        Some(Opcode::LLVMStore) => it.operand(1).is_alloca(),
        // The switch with which Clang leaves a scope goes nowhere in the end.
        Some(Opcode::LLVMAdd | Opcode::LLVMMul | Opcode::LLVMSwitch) => true,
        _ => it.calls(END_LOAN) || it.callee().is_some_and(|callee| crate::source::marker::is_marker(callee)),
    };
    let is_recursive = call.callee() == Some(call.function());
    call.must_be_tail_call()
        || (!call.function().has("optnone") && (is_recursive || call.way_out(idle).is_some()))
}

/// Before the optimiser: whether the pointer is what the function got from calling itself. A view of it would keep
/// the recursion from becoming a loop.
pub fn is_own_result(pointer: Value, markers: &Markers) -> bool {
    let is_recursion = |value| {
        let value = markers.look_through(value);
        value.callee().is_some_and(|callee| callee == value.function())
    };
    let variable = pointer.is(Opcode::LLVMLoad).then(|| pointer.operand(0)).filter(|it| it.is_alloca());
    let mut stores = variable.into_iter().flat_map(Value::users).filter(|user| user.is(Opcode::LLVMStore));
    is_recursion(pointer) || stores.any(|store| is_recursion(store.operand(0)))
}

/// After the optimiser: what stands between a call and the return, if the back end makes a jump of it without that.
pub fn after_tail_call(call: Value) -> Option<Vec<Value>> {
    if !call.is_tail_call() || call.calls("llvm.") || call.calls(END_LOAN) {
        return None;
    }
    let way = call.way_out(|it| it.calls(END_LOAN))?;
    // `share(p); return 0;` is no tail call.
    let is_result = |value: Value| way.results.contains(&value) || call.arguments().next() == Some(value);
    way.exit.operands().all(|value| is_result(value) && !value.is_constant()).then_some(way.between)
}
