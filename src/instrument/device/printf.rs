//! Keeps LLVM 22's SPIR-V code generator from refusing a tracked module's `printf`.
//!
//! It looks up the address space of each format among the registers of the module's last function, and stops
//! if it finds something else there. Twins and copies make that likely. So all calls move into one function
//! that comes last. It takes the number of a call, and a parameter for each value that is no constant.

use crate::llvm::{Builder, Module, Predicate, Type, Value};
use typeart_layout::track::original_of;

/// SPIR-V allows a function 255.
const MAX_PARAMETERS: usize = 255;

/// For each argument of a call that is no constant: its position, and that of the parameter that carries it.
type Places = Vec<(usize, usize)>;

/// Finds parameters for the call's arguments. Calls share them where the types agree, and add them otherwise.
fn assign(call: Value, parameters: &mut Vec<Type>) -> Places {
    let mut taken = Places::new();
    for (position, value) in call.arguments().enumerate().filter(|(_, value)| !value.is_constant()) {
        let is_free = |&at: &usize| parameters[at] == value.ty() && taken.iter().all(|it| it.1 != at);
        let at = (1..parameters.len()).find(is_free).unwrap_or(parameters.len());
        parameters.extend((at == parameters.len()).then(|| value.ty()));
        taken.push((position, at));
    }
    taken
}

/// Whether this is a SPIR-V module with twins.
pub fn is_at_risk(module: Module) -> bool {
    module.triple().starts_with("spirv") && module.functions().any(|it| original_of(&it.name()).is_some())
}

/// Runs after the optimiser, which would inline or reorder the new function.
pub fn gather(module: Module) {
    let (int, instructions) =
        (module.int(32), module.definitions().into_iter().flat_map(Value::instructions));
    let is_printf = |call: &Value| call.callee().is_some_and(|it| it.name() == "printf") && call.ty() == int;
    let mut types = vec![int];
    let calls: Vec<_> = instructions.filter(is_printf).map(|call| (call, assign(call, &mut types))).collect();
    if calls.is_empty() || types.len() > MAX_PARAMETERS {
        return;
    }
    module.all_or_nothing(|| move_calls(module, calls, &types));
}

/// `types` are those of the new function's parameters.
fn move_calls(module: Module, calls: Vec<(Value, Places)>, types: &[Type]) {
    let int = module.int(32);
    let function = module.define_function("__typeart_printf", int.function(types));
    function.add("noinline");
    let (parameters, entry): (Vec<_>, _) = (function.parameters().collect(), Builder::starting(function));
    entry.finish(Some(int.zero()));
    let exit = entry.block().terminator();
    let status = Builder::before(exit).local(int);
    let result = Builder::before(exit).load(int, status);
    exit.set_operand(0, result);
    for (number, (call, places)) in calls.into_iter().enumerate() {
        let mut arguments: Vec<_> = types.iter().map(|ty| ty.zero()).collect();
        arguments[0] = int.constant(number as u64);
        for (position, at) in places {
            arguments[at] = call.operand(position);
            call.set_operand(position, parameters[at]);
        }
        call.replace_uses_with(Builder::before(call).call_function(function, &arguments));
        let is_meant = Builder::before(result).compare(Predicate::LLVMIntEQ, parameters[0], arguments[0]);
        call.move_before(Builder::unlikely(is_meant, result).store(call, status));
    }
}
