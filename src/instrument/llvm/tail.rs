//! What stands between a call and its function's return. The back end makes a jump of the call if that is nothing.

use super::{Opcode, Value};

/// How many instructions are followed.
const DISTANCE: usize = 64;

pub struct WayOut {
    /// The instructions on the way, jumps and phis included.
    pub between: Vec<Value>,
    /// The return.
    pub exit: Value,
    /// The call, and the phis on the way that have its value.
    pub results: Vec<Value>,
}

impl Value {
    /// Whether this is a call that only informs the optimiser, and becomes no code.
    pub fn is_hint(self) -> bool {
        ["llvm.assume", "llvm.lifetime.", "llvm.experimental.noalias."].iter().any(|name| self.calls(name))
    }

    /// The way from this call to the return, if control goes straight there, past only instructions that are `idle`. An
    /// idle `switch` counts as a jump to its default.
    pub fn way_out(self, idle: impl Fn(Self) -> bool) -> Option<WayOut> {
        let (mut between, mut results, mut at, mut from) = (Vec::new(), vec![self], self, self.block());
        while between.len() < DISTANCE {
            at = at.next().or_else(|| {
                from = at.block();
                from.successors().next()?.instructions().next()
            })?;
            match at.opcode()? {
                Opcode::LLVMRet => return Some(WayOut { between, exit: at, results }),
                Opcode::LLVMBr if at.operands().count() == 1 => {}
                Opcode::LLVMBr => return None,
                Opcode::LLVMPHI => {
                    let is_result = at.incoming(from).is_some_and(|value| results.contains(&value));
                    results.extend(is_result.then_some(at));
                }
                _ if at.is_hint() || idle(at) => {}
                _ => return None,
            }
            between.push(at);
        }
        None
    }
}
