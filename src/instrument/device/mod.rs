//! The device stage: describes a device module's kernels and variables, and has `track` instrument those
//! kernels that ask for types. It changes no other code.
//!
//! What all targets share is read from debug information. A row of `target::TARGETS` then adds the target's own
//! facts, and says where the records go.

mod amdgpu;
mod builtin;
mod handover;
pub mod host;
mod kernel;
mod limits;
mod nvptx;
pub mod printf;
mod spirv;
mod target;
mod track;
mod variable;

pub use target::Target;

use crate::llvm::Module;
use crate::source::marker::Markers;
use crate::source::unit::Unit;
use typeart_layout::Record;
use typeart_layout::device::Device;
use typeart_options::{DeviceMode, Options};

/// `unit` is new. It collects the module's types and sites, and is never emitted.
pub fn describe(module: Module, target: &Target, markers: &Markers, options: &Options, mut unit: Unit) {
    let types = &mut unit.types;
    let functions = module.definitions();
    let kernels =
        functions.iter().filter(|function| function.calling_convention() == target.kernel_convention);
    let mut device = Device {
        target: target.name.into(),
        architecture: functions
            .iter()
            .find_map(|f| f.attribute_text("target-cpu"))
            .unwrap_or_default()
            .into(),
        source: module.compile_unit().map_or(module.source_file(), |unit| unit.facts().file.get()).into(),
        kernels: kernels.map(|&function| kernel::describe(function, target, types)).collect(),
        variables: module.globals().filter_map(|global| variable::describe(global, target, types)).collect(),
        tracking: None,
    };
    (target.refine)(module, &mut device, types);
    if options.device == DeviceMode::Track {
        device.tracking = track::instrument(module, target, &device.kernels, markers, options, &mut unit);
    }
    let records = unit.types.closure(device.types()).into_iter().cloned().map(Record::Type);
    let encoded: Vec<_> = records.chain([Record::Device(device.clone())]).flat_map(|r| r.encode()).collect();
    (target.deliver)(module, &device, &encoded);
}
