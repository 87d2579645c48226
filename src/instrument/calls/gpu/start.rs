//! Tells the runtime which pointers of a launch are surely the start of a block.
//!
//! A vendor's blocks touch, so one address can be both the start of a block and the end of another. An end
//! takes arithmetic to make. So each pointer is followed back through the unoptimised code, and is a start if
//! on every path it is a plain copy of what an allocator wrote. Where the trail is lost, nothing is said.

use super::Calls;
use super::registration::Registration;
use crate::llvm::{Builder, Module, Opcode, Value};
use crate::source::marker::Markers;
use std::collections::HashSet;
use std::iter::successors;
use typeart_layout::gpu::Action;

/// How many values one trail may pass.
const TRAIL: usize = 64;
/// How many instructions before a launch are searched for the members of its arguments.
const PREPARATION: usize = 512;

struct Starts<'a> {
    calls: &'a Calls,
    markers: &'a Markers,
    /// The launches, and the locals that they are given.
    readers: HashSet<Value>,
}

impl Starts<'_> {
    /// The variable that an address points into.
    fn base(&self, address: Value) -> Value {
        let address = self.markers.look_through(address);
        if address.is(Opcode::LLVMGetElementPtr) { self.base(address.operand(0)) } else { address }
    }

    /// The local that an argument is, or is a piece of.
    fn local_behind(&self, argument: Value) -> Option<Value> {
        let address = if argument.is(Opcode::LLVMLoad) { argument.operand(0) } else { argument };
        Some(self.base(address)).filter(|local| local.is_alloca())
    }

    fn is_start(&self, value: Value, seen: &mut HashSet<Value>) -> bool {
        let value = self.markers.look_through(value);
        if !value.ty().is_pointer() || seen.len() > TRAIL {
            return false;
        }
        if value == value.ty().zero() || !seen.insert(value) {
            return true;
        }
        if let Some(function) = value.function_of_parameter() {
            return self.is_given(function, value, seen);
        }
        match value.opcode() {
            Some(Opcode::LLVMLoad) => self.holds_start(value.operand(0), seen),
            Some(Opcode::LLVMPHI) => value.operands().all(|each| self.is_start(each, seen)),
            Some(Opcode::LLVMSelect) => value.operands().skip(1).all(|each| self.is_start(each, seen)),
            _ => value.callee().filter(|callee| !callee.is_declaration()).is_some_and(|callee| {
                let mut exits = callee.returns();
                exits.all(|exit| exit.operands().next().is_some_and(|result| self.is_start(result, seen)))
            }),
        }
    }

    /// Whether all callers are known, and pass a start for this parameter.
    fn is_given(&self, function: Value, parameter: Value, seen: &mut HashSet<Value>) -> bool {
        let index = function.parameters().take_while(|&each| each != parameter).count();
        let passed = |call: Value| (call.callee() == Some(function)).then(|| call.arguments().nth(index))?;
        function.is_local()
            && function.users().all(|call| passed(call).is_some_and(|value| self.is_start(value, seen)))
    }

    fn holds_start(&self, variable: Value, seen: &mut HashSet<Value>) -> bool {
        let is_own = match variable.is_global_variable() {
            true => variable.is_local() && variable.initializer() == Some(variable.ty().zero()),
            false => variable.is_alloca() && variable.allocated_type().is_pointer(),
        };
        is_own && (!seen.insert(variable) || self.gets_only_starts(variable, seen))
    }

    fn gets_only_starts(&self, address: Value, seen: &mut HashSet<Value>) -> bool {
        address.users().all(|user| match user.opcode() {
            Some(Opcode::LLVMLoad) => true,
            Some(Opcode::LLVMStore) if user.operand(0) != address => self.is_start(user.operand(0), seen),
            Some(Opcode::LLVMStore) => self.readers.contains(&self.base(user.operand(1))),
            _ if self.markers.of(user).is_some() => self.gets_only_starts(user, seen),
            _ if user.calls("llvm.lifetime.") || user.calls("llvm.assume") => true,
            _ => {
                self.readers.contains(&user) || matches!(self.calls.action(user), Some(Action::Allocate(..)))
            }
        })
    }

    /// The arguments, and what the code just before has stored in those that are structs or arrays.
    fn passed(&self, launch: Value) -> Vec<Value> {
        let mut passed: Vec<_> = launch.arguments().collect();
        let is_aggregate = |local: &Value| !local.allocated_type().is_pointer();
        let mut locals: HashSet<_> =
            passed.iter().filter_map(|&argument| self.local_behind(argument)).filter(is_aggregate).collect();
        let earlier = |at: &Value| at.previous().or_else(|| at.block().only_entrance());
        for instruction in successors(Some(launch), earlier).take(PREPARATION) {
            let fills = |destination| locals.contains(&self.base(instruction.operand(destination)));
            if instruction.is(Opcode::LLVMStore) && fills(1) {
                passed.push(instruction.operand(0));
            } else if instruction.calls("llvm.memcpy") && fills(0) {
                locals.insert(self.base(instruction.operand(1)));
            }
        }
        passed
    }

    /// Each start that a launch is passed, and whether it is passed by its address.
    fn of(&self, launch: Value) -> Vec<(Value, bool)> {
        let judge = |value: Value| {
            let (value, seen) = (self.markers.look_through(value), &mut HashSet::new());
            match value.is_alloca() || value.is_global_variable() {
                true => self.holds_start(value, seen).then_some((value, true)),
                false => (!value.is_constant() && self.is_start(value, seen)).then_some((value, false)),
            }
        };
        self.passed(launch).into_iter().filter_map(judge).collect()
    }
}

/// To be called before the calls are hooked, which takes the addresses of variables.
pub fn announce(module: Module, calls: &Calls, markers: &Markers) {
    let is_launch = |call: &Value| {
        matches!(calls.action(*call), Some(Action::Launch | Action::LaunchConfigured | Action::Announce))
    };
    let handles: HashSet<_> =
        Registration::all(module).into_iter().filter_map(|it| Some(it.subject()?.0)).collect();
    let is_stub =
        |function: &Value| handles.contains(function) || function.name().contains("__device_stub__");
    let of_stubs = module.functions().filter(is_stub).flat_map(crate::calls::frame::of);
    let launches = calls.calls.iter().copied().filter(is_launch).chain(of_stubs);
    // A stub's own launch passes on what the stub was given.
    let launches: Vec<_> = launches.filter(|launch| !is_stub(&launch.function())).collect();
    let mut starts = Starts { calls, markers, readers: launches.iter().copied().collect() };
    let arguments = launches.iter().flat_map(|launch| launch.arguments());
    let locals: Vec<_> =
        arguments.map(|argument| starts.base(argument)).filter(|it| it.is_alloca()).collect();
    starts.readers.extend(locals);
    let found: Vec<_> = launches.iter().map(|&launch| (launch, starts.of(launch))).collect();
    for (launch, starts) in found {
        let before = Builder::before(launch);
        for (value, is_address) in starts {
            let start = if is_address { before.load(module.pointer(), value) } else { value };
            before.call_void("__typeart_gpu_start", &[start]);
        }
    }
}
