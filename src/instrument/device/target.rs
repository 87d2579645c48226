//! The table of device targets. A new target is a row of [`TARGETS`], and a device runtime in build/plugins.rs and
//! llvm/device_runtimes.h.

use super::{amdgpu, handover, nvptx, spirv};
use crate::llvm::{Module, Value};
use crate::source::describe::Types;
use typeart_layout::Space::{self, *};
use typeart_layout::device::Device;

pub struct Target {
    /// The first part of the triple.
    pub name: &'static str,
    /// LLVM's number for each address space.
    pub spaces: &'static [(u32, Space)],
    /// The calling convention that marks a kernel.
    pub kernel_convention: u32,
    /// Adds what only this target has. A kernel's or a variable's `symbol` finds it in the module.
    pub refine: fn(Module, &mut Device, &mut Types),
    /// Puts the encoded records where they are read from.
    pub deliver: fn(Module, &Device, &[u8]),
    /// Keeps a twin from needing more registers than a launch of its kernel may leave.
    pub fit_any_block: fn(Value),
    /// In OpenCL, constant memory has no generic address, and the host does not know the addresses of its
    /// buffers.
    pub is_opencl: bool,
}

const GPU_SPACES: &[(u32, Space)] = &[(0, Generic), (1, Global), (3, Shared), (4, Constant), (5, Private)];

const TARGETS: &[Target] = &[
    Target {
        name: "nvptx64",
        spaces: GPU_SPACES,
        kernel_convention: 71,
        refine: nvptx::refine,
        deliver: handover::leave,
        fit_any_block: nvptx::fit_any_block,
        is_opencl: false,
    },
    Target {
        name: "amdgcn",
        spaces: GPU_SPACES,
        kernel_convention: 91,
        refine: amdgpu::refine,
        deliver: handover::leave,
        fit_any_block: |_| {},
        is_opencl: false,
    },
    Target {
        name: "spirv64",
        spaces: &spirv::SPACES,
        kernel_convention: 76,
        refine: spirv::refine,
        deliver: spirv::embed,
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
    pub fn space_of(&self, pointer: Value) -> Option<Space> {
        let number = pointer.ty().address_space()?;
        self.spaces.iter().find(|(known, _)| *known == number).map(|&(_, space)| space)
    }
}
