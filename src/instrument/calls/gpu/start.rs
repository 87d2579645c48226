//! Tells the runtime which pointers of a launch are surely the start of a block.
//!
//! `cudaMalloc` may put block `b` right behind block `a`. In `kernel<<<…>>>(a, a + n)` the second pointer then
//! equals `b`, and must not be checked against `b`'s type. Only arithmetic makes such a pointer. So each pointer
//! is followed back through the unoptimised code, and counts as a start if on every path it is a plain copy of
//! what an allocator wrote. A pointer that cannot be followed is no start.

use super::callee::Callees;
use super::registration::Registration;
use crate::calls::plan::{Notice, Operand, Side};
use crate::llvm::{Module, Opcode, Value};
use crate::source::marker::Markers;
use foldhash::HashSet;
use std::iter::successors;
use typeart_layout::entry;
use typeart_layout::gpu::Action;

/// How many values are followed for one pointer.
const MAX_VALUES: usize = 64;
/// How many instructions before a launch are searched for the members of its arguments.
const PREPARATION: usize = 512;

struct Starts<'a> {
    callees: &'a Callees,
    markers: &'a Markers,
    /// What may take the address of a pointer variable without changing it: the launches, and their argument
    /// arrays.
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
        if !value.ty().is_pointer() || seen.len() > MAX_VALUES {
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

    /// Whether the variable is a pointer that only this module writes, and only with starts.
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
                self.readers.contains(&user)
                    || matches!(self.callees.action(user), Some(Action::Allocate(..)))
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

    /// The starts that a launch is passed, by value or, as `cudaLaunchKernel` takes them, by address.
    fn of(&self, launch: Value) -> Vec<Operand> {
        let judge = |value: Value| {
            let (value, seen) = (self.markers.look_through(value), &mut HashSet::default());
            match value.is_alloca() || value.is_global_variable() {
                true => self.holds_start(value, seen).then_some(Operand::PointerAt(value)),
                false => {
                    (!value.is_constant() && self.is_start(value, seen)).then_some(Operand::Value(value))
                }
            }
        };
        self.passed(launch).into_iter().filter_map(judge).collect()
    }
}

/// One notice for each start that a launch is passed.
pub fn notices(module: Module, callees: &Callees, markers: &Markers) -> Vec<Notice> {
    let is_launch = |call: &Value| {
        use Action::*;
        matches!(
            callees.action(*call),
            Some(
                Launch
                    | LaunchConfigured
                    | Announce
                    | LaunchFunction(_)
                    | LaunchFunctionConfigured
                    | KernelNode(_)
            )
        )
    };
    let handles: HashSet<_> =
        Registration::all(module).into_iter().filter_map(|it| Some(it.subject()?.0)).collect();
    let is_stub =
        |function: &Value| handles.contains(function) || function.name().contains("__device_stub__");
    let of_stubs = module.functions().filter(is_stub).flat_map(Value::direct_calls);
    let launches = callees.calls(module).into_iter().map(|(call, _)| call).filter(is_launch).chain(of_stubs);
    // A stub's own launch passes on what the stub was given.
    let launches: Vec<_> = launches.filter(|launch| !is_stub(&launch.function())).collect();
    let mut starts = Starts { callees, markers, readers: launches.iter().copied().collect() };
    let arguments = launches.iter().flat_map(|launch| launch.arguments());
    let locals: Vec<_> =
        arguments.map(|argument| starts.base(argument)).filter(|it| it.is_alloca()).collect();
    starts.readers.extend(locals);
    let notices_of = |&call: &Value| {
        let notice = move |operand| Notice { call, side: Side::Before, entry: entry::GPU_START, operand };
        starts.of(call).into_iter().map(notice)
    };
    launches.iter().flat_map(notices_of).collect()
}
