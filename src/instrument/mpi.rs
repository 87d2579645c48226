//! The call stage for MPI: hands the arguments of each known call to the runtime, with the call's site.
//! `typeart_layout::mpi` has the table of functions and the form of a frame.

use crate::call::{self, Frames};
use crate::llvm::{Builder, Module, Opcode, Value};
use crate::marker::Markers;
use crate::unit::Unit;
use std::collections::{HashMap, HashSet};
use typeart_layout::mpi::{Function, SYMBOLS, frame};

struct Call {
    instruction: Value,
    needs_leave: bool,
    flags: u64,
}

/// Found before other stages add uses of the program's variables, and instrumented after them.
#[derive(Default)]
pub struct Calls(Vec<Call>);

/// `None` also for a namesake with another signature.
fn function_of(call: Value) -> Option<Function> {
    let function = Function::named(&call.callee()?.name())?;
    let fits = function.takes(call.arguments().count()) && call::takes_words(call);
    (fits && call.ty().integer_bits() == Some(32)).then_some(function)
}

fn requests_of(call: Value) -> Option<usize> {
    function_of(call).filter(|_| !call.must_be_tail_call())?.requests(call.arguments().count())
}

/// Whether the program only stores to this local and passes it to MPI as requests. Then it cannot copy a
/// request out of it, and every call that completes one is instrumented.
fn is_private(local: Value, markers: &Markers) -> bool {
    let (mut seen, mut pending) = (HashSet::new(), vec![local]);
    while let Some(pointer) = pending.pop() {
        for user in pointer.users().filter(|&user| seen.insert(user)) {
            let is_harmless = match user.opcode() {
                _ if user.is(Opcode::LLVMGetElementPtr) || markers.of(user).is_some() => {
                    pending.push(user);
                    true
                }
                Some(Opcode::LLVMStore) => user.operand(0).is_constant(),
                _ if user.calls("llvm.lifetime.") || user.calls("llvm.memset.") => true,
                _ => requests_of(user).is_some_and(|index| user.operand(index) == pointer),
            };
            if !is_harmless {
                return false;
            }
        }
    }
    true
}

fn base_of(mut pointer: Value, markers: &Markers) -> Value {
    while pointer.is(Opcode::LLVMGetElementPtr) || markers.of(pointer).is_some() {
        pointer = pointer.operand(0);
    }
    pointer
}

impl Calls {
    pub fn find(module: Module, markers: &Markers) -> Self {
        let mut private = HashMap::new();
        let calls = call::of_prefix(module, "MPI_").filter_map(|instruction| {
            let function = function_of(instruction)?;
            let local = requests_of(instruction).map(|index| base_of(instruction.operand(index), markers));
            let is_private = local
                .filter(|local| local.is_alloca())
                .is_some_and(|local| *private.entry(local).or_insert_with(|| is_private(local, markers)));
            let flags = if is_private { frame::PRIVATE_REQUEST } else { 0 };
            let needs_leave = function.needs_leave();
            (!needs_leave || !instruction.must_be_tail_call()).then_some(Call {
                instruction,
                needs_leave,
                flags,
            })
        });
        Self(calls.collect())
    }

    pub fn instrument(&self, unit: &mut Unit) {
        let Some(mut frames) = Frames::new("mpi", SYMBOLS, self.0.iter().map(|call| call.instruction)) else {
            return;
        };
        for &Call { instruction: call, needs_leave, flags } in &self.0 {
            let words = frames.fill(call, &call::site(call, unit), flags, unit);
            Builder::before(call).call_void("__typeart_mpi_enter", &[words]);
            if needs_leave {
                Builder::after(call).call_void("__typeart_mpi_leave", &[words, call]);
            }
        }
    }
}
