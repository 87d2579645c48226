//! Where code would cost a tail call. A correct program may rely on one to stay within its stack.

use super::END_LOAN;
use crate::llvm::{Opcode, Value};
use crate::source::marker::Markers;

/// How many instructions may lie between a call and the return that it leads to.
const DISTANCE: usize = 64;

/// The instructions between a call and the return, if control goes straight there and all of them are `idle`.
fn way_out(call: Value, idle: impl Fn(Value) -> bool) -> Option<Vec<Value>> {
    let (mut way, mut at) = (Vec::new(), call);
    while way.len() < DISTANCE {
        at = at.next().or_else(|| at.block().successors().next()?.instructions().next())?;
        let is_jump = at.is(Opcode::LLVMBr) && at.operands().count() == 1;
        match at.opcode()? {
            Opcode::LLVMRet => return Some(way),
            opcode if is_jump || opcode == Opcode::LLVMPHI || idle(at) => way.push(at),
            _ => return None,
        }
    }
    None
}

fn is_hint(instruction: Value) -> bool {
    ["llvm.assume", "llvm.lifetime.", "llvm.experimental.noalias.", END_LOAN]
        .iter()
        .any(|it| instruction.calls(it))
}

/// Before the optimiser: whether it could make a jump of this call. It makes a loop even of `return 1 + f(...)`.
pub fn may_become_tail_call(call: Value) -> bool {
    let idle = |it: Value| match it.opcode() {
        Some(Opcode::LLVMLoad) => it.operand(0).is_alloca(),
        Some(Opcode::LLVMStore) => it.operand(1).is_alloca(),
        // The switch with which Clang leaves a scope goes nowhere in the end.
        Some(Opcode::LLVMAdd | Opcode::LLVMMul | Opcode::LLVMSwitch) => true,
        _ => is_hint(it) || it.callee().is_some_and(|callee| crate::source::marker::is_marker(callee)),
    };
    let is_recursive = call.callee() == Some(call.function());
    call.must_be_tail_call()
        || (!call.function().has("optnone") && (is_recursive || way_out(call, idle).is_some()))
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
    let way = way_out(call, is_hint)?;
    let exit = way.last().unwrap_or(&call);
    let exit = exit.next().or_else(|| exit.block().successors().next()?.instructions().next())?;
    // `share(p); return 0;` is no tail call.
    let is_result =
        |value: Value| value == call || way.contains(&value) || call.arguments().next() == Some(value);
    exit.operands().all(|value| is_result(value) && !value.is_constant()).then_some(way)
}
