//! What is particular to CUDA and HIP. `typeart_layout::gpu` has the rows.
//!
//! - An allocation's frame also has the site of the new block, with its type.
//! - A launch goes to the function that the runtime chooses, which may launch the kernel's twin instead.
//! - After a call that waits for the device, the runtime reads the twins' logs.

mod callee;
pub mod registration;
mod start;

pub use callee::kokkos_invoker;

use super::plan::{Check, Library, Notice, Operand, Planner, Route, Side};
use crate::llvm::Value;
use crate::memory::heap;
use callee::{Callee, Callees};
use typeart_layout::abi::frame;
use typeart_layout::call::Api;
use typeart_layout::entry;
use typeart_layout::gpu::{Action, BLOCK_SITE, FUNCTOR_HANDLE, SYMBOLS};

/// The most arguments of any launch, which are those of `hipExtLaunchKernel`.
const MAX_ARGUMENTS: usize = 11;

pub fn plan(planner: &mut Planner) {
    if !planner.options.gpu {
        return;
    }
    let (module, callees) = (planner.module, Callees::find(planner.module));
    let calls = callees.calls(module);
    planner.plan.handled.extend(module.functions().filter(|&function| callees.is_overload(function)));
    if !calls.is_empty() {
        planner.plan.notices.extend(start::notices(module, &callees, planner.markers));
    }
    for (call, callee) in calls {
        planner.plan.handled.insert(call);
        if callee.function.may_wait() {
            let (side, entry, operand) = (Side::After, entry::GPU_WAITED, Operand::Value(call));
            planner.plan.notices.push(Notice { call, side, entry, operand });
        }
        let check = check_of(call, callee, planner);
        planner.plan.checks.extend(check);
    }
}

fn check_of(call: Value, callee: &Callee, planner: &mut Planner) -> Option<Check> {
    let Callee { function, name, default_stream } = callee;
    // A stub of CUDA 13 calls `__cudaLaunchKernel` with a handle. The runtime needs the kernel itself.
    let is_by_handle = function.action == Action::Launch && name.starts_with("__");
    let word = match function.action {
        Action::Wait => return None,
        Action::Allocate(..) if !planner.options.heap => return None,
        Action::Allocate(_, extent) => Some((
            BLOCK_SITE,
            Operand::Site(heap::site_of_gpu_block(call, extent, planner.markers, planner.unit)),
        )),
        Action::LaunchFunctor => Some((FUNCTOR_HANDLE, Operand::Value(call.called_value()))),
        _ if is_by_handle => registration::kernel_of_stub(call.function())
            .map(|kernel| (frame::ARGUMENTS, Operand::Value(kernel))),
        _ => None,
    };
    let route = (function.may_involve_twin() && !is_by_handle)
        .then(|| Route { entry: entry::GPU_ROUTE, extra: Some(planner.module.word(*default_stream)) });
    let prefix = function.vendor.prefix();
    let library = Library { api: Api::Gpu, name: prefix, prefix, symbols: SYMBOLS };
    Some(Check {
        // The runtime makes a routed call itself, so it needs every argument.
        arguments: match function.action {
            _ if route.is_some() => MAX_ARGUMENTS,
            Action::AnyNode => call.arguments().count(),
            _ => function.arguments(),
        },
        words: Vec::from_iter(word),
        enters: !function.is_followed(),
        result: function.is_followed().then_some(Operand::Value(call)),
        route,
        ..Check::new(library, call, name, planner.unit)
    })
}
