//! The call stage: puts a check around each call that a row of an API's table names.
//!
//! It has two steps. [`plan`] asks each API which calls its rows name, and gets a [`plan::Check`] for each. That
//! happens before any other stage, since the plans depend on how the program uses its variables, and
//! instrumenting adds uses. [`emit`] then writes the same code around every call, whatever its API:
//!
//! ```c
//! frame = {library, site, shape, scratch words, arguments..., witnesses...};
//! __typeart_call_enter(frame);
//! result = function(arguments...);
//! __typeart_call_leave(frame, result);
//! ```
//!
//! The rows are in `typeart_layout`, where the runtime reads them too. A new function needs only a row. Any
//! other library is a file of declarations, which `libraries` sees to.

mod emit;
pub mod gpu;
mod libraries;
mod mpi;
mod opencl;
mod plan;

pub use emit::emit;

use crate::llvm::Module;
use crate::source::declared::DeclaredCall;
use crate::source::marker::Markers;
use crate::source::unit::Unit;
use crate::witness::{Arguments, Lent};
use plan::{Plan, Planner};
use typeart_options::Options;

const APIS: &[fn(&mut Planner)] = &[mpi::plan, opencl::plan, gpu::plan, libraries::plan];

pub fn plan(
    module: Module,
    markers: &Markers,
    witnesses: &Arguments,
    lent: &Lent,
    declared: &[DeclaredCall],
    options: &Options,
    unit: &mut Unit,
) -> Plan {
    let mut planner =
        Planner { module, markers, witnesses, lent, declared, options, unit, plan: Plan::default() };
    APIS.iter().for_each(|plan_api| plan_api(&mut planner));
    planner.plan
}
