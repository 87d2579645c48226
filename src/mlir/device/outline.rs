//! Turns each `gpu.launch` into a kernel that keeps the names of its memory.

use super::describe;
use crate::failure::Result;
use crate::ir::{self, Op, Operations, Value};
use crate::source::Source;
use melior::ir::operation::OperationLike;
use melior::ir::{Location, ValueLike};

pub fn run(module: Op, source: &Source) -> Result<()> {
    let all = |kind| module.descendants().into_iter().filter(|op| op.is(kind)).collect::<Vec<_>>();
    let named = |value: Value| Location::name(ir::context(), &source.name_of(value), value.location());
    let attributions = |launch: Op| {
        let memrefs = launch.values().into_iter().filter(|value| ir::is_memref(value.r#type()));
        (launch.location(), memrefs.map(named).collect::<Vec<_>>())
    };
    let launches: Vec<_> = all("gpu.launch").into_iter().map(attributions).collect();
    if launches.is_empty() {
        return Ok(());
    }
    ir::run_passes(module, "gpu-launch-sink-index-computations,gpu-kernel-outlining")?;

    // The kernel and its call both have the location of the launch, and nothing else ties them to it.
    let (kernels, calls) = (all("gpu.func"), all("gpu.launch_func"));
    for (place, attributions) in launches {
        let there = |ops: &[Op]| ops.iter().copied().filter(|op| op.location() == place).collect::<Vec<_>>();
        let (&[kernel], &[call]) = (&there(&kernels)[..], &there(&calls)[..]) else { continue };
        let [parameters, shared, private] = describe::arguments(kernel);
        let passed = call.operands().skip(call.operand_count().saturating_sub(parameters.len())).map(named);
        for (argument, name) in
            [parameters, shared, private].concat().into_iter().zip(passed.chain(attributions))
        {
            ir::locate_argument(argument, name);
        }
    }
    Ok(())
}
