//! The call stage for OpenCL. `typeart_layout::opencl` has the table of functions.

use crate::calls::frame::{self as call, Frames};
use crate::llvm::{Builder, Module, Value};
use crate::memory::heap;
use crate::source::marker::Markers;
use crate::source::unit::Unit;
use typeart_layout::Site;
use typeart_layout::opencl::{Function, Returns, SYMBOLS, Typing};

/// Found before other stages add uses of the program's variables, and instrumented after them.
#[derive(Default)]
pub struct Calls(Vec<(Value, Function, Site)>);

/// `None` also for a namesake.
fn function_of(call: Value) -> Option<Function> {
    let callee = call.callee().filter(|callee| !callee.is_local() && !call.must_be_tail_call())?;
    let function = Function::named(&callee.name(), call.arguments().count())?;
    let returns_rightly = match function.returns() {
        Returns::Status => call.ty().integer_bits() == Some(32),
        Returns::Pointer => call.ty().is_pointer(),
        Returns::Nothing => true,
    };
    (returns_rightly && call::takes_words(call)).then_some(function)
}

impl Calls {
    pub fn find(module: Module, markers: &Markers, unit: &mut Unit) -> Self {
        let calls = call::of_prefix(module, "cl").filter_map(|call| {
            let (function, site) = (function_of(call)?, call::site(call, unit));
            let typed = function.typing().and_then(|typing| match typing {
                Typing::Size(argument) => {
                    heap::type_of_size(call.operand(argument), markers, &mut unit.types)
                }
                Typing::Conversion => heap::type_of_conversion(call, markers, &mut unit.types),
            });
            let (ty, shape) = typed.unwrap_or((site.ty, site.shape));
            Some((call, function, Site { ty, shape, ..site }))
        });
        Self(calls.collect())
    }

    pub fn instrument(&self, unit: &mut Unit) {
        let Some(mut frames) = Frames::new("opencl", SYMBOLS, self.0.iter().map(|call| call.0)) else {
            return;
        };
        for &(call, function, ref site) in &self.0 {
            let words = frames.fill(call, site, 0, unit);
            Builder::before(call).call_void("__typeart_opencl_enter", &[words]);
            if function.may_involve_twin() {
                let route = Builder::before(call);
                call.call_through(route.call(
                    "__typeart_opencl_route",
                    route.module.pointer(),
                    &[words, call.called_value()],
                ));
            }
            if function.returns() != Returns::Nothing {
                let after = Builder::after(call);
                after.call_void("__typeart_opencl_leave", &[words, after.word(call)]);
            }
        }
    }
}
