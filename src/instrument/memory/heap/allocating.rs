//! Which calls may allocate at all. No other call can be a wrapper of an allocator.

use crate::llvm::Value;
use std::collections::{HashMap, HashSet};

/// The functions of a module that may allocate: those that call out of it, directly or not.
pub struct Allocating(HashSet<Value>);

impl Allocating {
    pub fn new(functions: &[Value]) -> Self {
        let (mut callers, mut pending) = (HashMap::<Value, Vec<Value>>::new(), Vec::new());
        for &function in functions {
            for call in function.instructions().filter(|instruction| instruction.is_call()) {
                match call.callee() {
                    Some(callee) if !callee.is_declaration() => {
                        callers.entry(callee).or_default().push(function)
                    }
                    _ if Self::may_allocate_elsewhere(call) => pending.push(function),
                    _ => {}
                }
            }
        }
        let mut allocating = HashSet::new();
        while let Some(function) = pending.pop() {
            if allocating.insert(function) {
                pending.extend(callers.remove(&function).unwrap_or_default());
            }
        }
        Self(allocating)
    }

    fn may_allocate_elsewhere(call: Value) -> bool {
        !call.calls("llvm.")
            && !call.only_reads_memory()
            && !call.callee().is_some_and(|callee| callee.has("noreturn"))
    }

    pub fn includes(&self, call: Value) -> bool {
        match call.callee().filter(|callee| !callee.is_declaration()) {
            Some(callee) => self.0.contains(&callee),
            None => Self::may_allocate_elsewhere(call),
        }
    }
}
