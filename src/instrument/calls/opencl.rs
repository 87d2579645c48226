//! What is particular to OpenCL: a call that makes or maps a buffer has a site with the buffer's type.
//! `typeart_layout::opencl` has the rows.

use super::plan::{Check, Library, Operand, Planner, Route, calls_with_prefix, takes_words};
use crate::llvm::Value;
use crate::memory::heap;
use typeart_layout::call::Api;
use typeart_layout::entry;
use typeart_layout::opencl::{Function, Returns, SYMBOLS, Typing};

const LIBRARY: Library = Library { api: Api::OpenCl, name: "opencl", prefix: "", symbols: SYMBOLS };

/// `None` also for a function of the program's own that has the name of a row.
fn function_of(call: Value) -> Option<Function> {
    let callee = call.callee().filter(|callee| !callee.is_local() && !call.must_be_tail_call())?;
    let function = Function::named(&callee.name(), call.arguments().count())?;
    let returns_rightly = match function.returns() {
        Returns::Status => call.ty().integer_bits() == Some(32),
        Returns::Pointer => call.ty().is_pointer(),
        Returns::Nothing => true,
    };
    (returns_rightly && takes_words(call)).then_some(function)
}

pub fn plan(Planner { module, markers, unit, plan, .. }: &mut Planner) {
    for call in calls_with_prefix(*module, "cl") {
        let Some(function) = function_of(call) else { continue };
        let mut check = Check::new(LIBRARY, call, &call.called_value().name(), unit);
        let typed = function.typing().and_then(|typing| match typing {
            Typing::Size(argument) => heap::type_of_size(call.operand(argument), markers, &mut unit.types),
            Typing::Conversion => heap::type_of_conversion(call, markers, &mut unit.types),
        });
        if let Some(typed) = typed {
            (check.site.ty, check.site.shape) = typed;
        }
        check.route =
            function.may_involve_twin().then_some(Route { entry: entry::OPENCL_ROUTE, extra: None });
        check.result = (function.returns() != Returns::Nothing).then_some(Operand::Value(call));
        plan.checks.push(check);
    }
}
