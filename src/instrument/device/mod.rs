//! The device stage: describes a device module's kernels and variables, and has `track` instrument those
//! kernels that ask for types. It changes no other code.
//!
//! What all targets share is read from debug information. A row of [`TARGETS`] then adds the target's own
//! facts, and says where the records go.

mod amdgpu;
mod builtin;
pub mod handover;
pub mod kernel;
pub mod nvptx;
pub mod printf;
mod spirv;
mod track;
pub mod variable;

use crate::describe::Types;
use crate::llvm::{Module, Value};
use crate::marker::Markers;
use crate::unit::Unit;
use typeart_layout::Record;
use typeart_layout::Space::{self, *};
use typeart_layout::device::Device;
use typeart_options::{DeviceMode, Options};

pub struct Target {
    /// The first part of the triple.
    name: &'static str,
    /// By LLVM's numbers.
    spaces: &'static [(u32, Space)],
    /// The calling convention that marks a kernel.
    kernel_convention: u32,
    /// Adds what only this target has. A kernel's or a variable's `symbol` finds it in the module.
    refine: fn(Module, &mut Device, &mut Types),
    /// Puts the encoded records where they are read from.
    deliver: fn(Module, &Device, &[u8]),
    /// The device runtime, as bitcode.
    runtime: &'static [u8],
    /// Keeps a twin from needing more registers than a launch of its kernel may leave.
    fit_any_block: fn(Value),
    /// Constant memory has no generic address, and the host does not know the addresses of its buffers.
    is_opencl: bool,
}

const GPU_SPACES: &[(u32, Space)] = &[(0, Generic), (1, Global), (3, Shared), (4, Constant), (5, Private)];

const TARGETS: &[Target] = &[
    Target {
        name: "nvptx64",
        spaces: GPU_SPACES,
        kernel_convention: 71,
        refine: nvptx::refine,
        deliver: handover::leave,
        runtime: include_bytes!(concat!(env!("OUT_DIR"), "/nvptx64.bc")),
        fit_any_block: nvptx::fit_any_block,
        is_opencl: false,
    },
    Target {
        name: "amdgcn",
        spaces: GPU_SPACES,
        kernel_convention: 91,
        refine: amdgpu::refine,
        deliver: handover::leave,
        runtime: include_bytes!(concat!(env!("OUT_DIR"), "/amdgcn.bc")),
        fit_any_block: |_| {},
        is_opencl: false,
    },
    Target {
        name: "spirv64",
        spaces: &spirv::SPACES,
        kernel_convention: 76,
        refine: spirv::refine,
        deliver: spirv::embed,
        runtime: include_bytes!(concat!(env!("OUT_DIR"), "/spirv64.bc")),
        fit_any_block: |_| {},
        is_opencl: true,
    },
];

impl Target {
    pub fn of(module: Module) -> Option<&'static Self> {
        let triple = module.triple();
        let is_offloaded = module.has_flag("openmp-device");
        // A version may follow the name, as in `spirv64v1.2`.
        TARGETS.iter().find(|target| triple.starts_with(target.name) && !is_offloaded)
    }

    /// What a pointer points into.
    fn space_of(&self, pointer: Value) -> Option<Space> {
        let number = pointer.ty().address_space()?;
        self.spaces.iter().find(|(known, _)| *known == number).map(|&(_, space)| space)
    }
}

pub fn describe(module: Module, target: &Target, markers: &Markers, options: &Options) {
    let mut unit = Unit::new(module, markers);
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
    if options.device == DeviceMode::Track && !module.has_flag("openmp-device") {
        device.tracking = track::instrument(module, target, &device.kernels, markers, options, &mut unit);
    }
    let records = unit.types.closure(device.types()).into_iter().cloned().map(Record::Type);
    let encoded: Vec<_> = records.chain([Record::Device(device.clone())]).flat_map(|r| r.encode()).collect();
    (target.deliver)(module, &device, &encoded);
}

/// The numbers in an attribute such as `"16,16,1"`.
fn numbers(function: Value, attribute: &str) -> Option<Vec<u64>> {
    parse_numbers(&function.attribute_text(attribute)?)
}

pub fn parse_numbers(list: &str) -> Option<Vec<u64>> {
    list.split(',').map(|number| number.trim().parse().ok()).collect()
}

/// Dimensions that are left out are 1.
fn shape(dimensions: &[u64]) -> [u64; 3] {
    std::array::from_fn(|axis| dimensions.get(axis).copied().unwrap_or(1))
}
