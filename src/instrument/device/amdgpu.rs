//! AMDGPU's annotations.

use super::limits::{numbers, shape};
use crate::llvm::{Module, Value};
use crate::source::describe::Types;
use typeart_layout::Space;
use typeart_layout::device::{Device, Property};

const LISTS: &[(&str, &str)] = &[
    ("amdgpu-waves-per-eu", "waves_per_eu"),
    ("amdgpu-max-num-workgroups", "max_blocks"),
    ("amdgpu-cluster-dims", "cluster_dimensions"),
];
const COUNTS: &[(&str, &str)] =
    &[("amdgpu-num-vgpr", "max_registers"), ("amdgpu-num-sgpr", "max_scalar_registers")];

pub fn refine(module: Module, device: &mut Device, _: &mut Types) {
    for kernel in &mut device.kernels {
        let Some(function) = module.function(&kernel.symbol) else { continue };
        // Clang gives every HIP kernel a limit, by default 1024.
        kernel.max_threads =
            numbers(function, "amdgpu-flat-work-group-size").and_then(|range| range.last().copied());
        let required = function.attachment("reqd_work_group_size");
        let required =
            required.map(|sizes| sizes.into_iter().flatten().filter_map(Value::integer).collect::<Vec<_>>());
        kernel.required_threads = required.as_deref().map(shape);
        for (attribute, name) in LISTS {
            if let Some(list) = numbers(function, attribute) {
                kernel.properties.set(name, Property::Numbers(list));
            }
        }
        for (attribute, name) in COUNTS {
            if let Some(&[count]) = numbers(function, attribute).as_deref() {
                kernel.properties.set(name, Property::Number(count));
            }
        }
    }
    // A managed variable leaves its name to a pointer, which the runtime sets.
    for variable in &mut device.variables {
        if let Some(symbol) = variable.symbol.strip_suffix(".managed") {
            (variable.symbol, variable.space) = (symbol.into(), Space::Managed);
        }
    }
}
