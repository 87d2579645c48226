//! Puts a unit's device descriptions into its object, and tells the runtime which handle is which kernel.
//!
//! Launches are checked against the parameters of the stubs, since those have the layouts that the host's
//! code fills in. Only the limits come from the device's side.

use super::{calls_of, nvcc};
use crate::device::{handover, kernel};
use crate::llvm::{Builder, Module, Value};
use crate::marker::Markers;
use crate::unit::Unit;
use std::collections::HashMap;
use typeart_layout::device::{Device, Kernel};
use typeart_layout::{Record, Type, TypeRef};

/// After the unit's own constructor, which registers the types.
const PRIORITY: i32 = 3;

/// The handle and the name of each kernel that the unit registers with the vendor. With relocatable device
/// code, Clang's new driver only lists them, and leaves the calls to the link.
pub(super) fn registered(module: Module) -> Vec<[Value; 2]> {
    let calls = ["__cudaRegisterFunction", "__hipRegisterFunction"].map(|name| calls_of(module, name));
    let called = calls.concat().into_iter().filter_map(|call| {
        let [_, handle, _, name] = *call.arguments().collect::<Vec<_>>().first_chunk()?;
        Some([handle, name])
    });
    let entries = module.globals().filter(|global| global.name().starts_with(".offloading.entry."));
    let listed = entries.filter_map(|entry| {
        let [.., handle, name, size] =
            *entry.initializer()?.operands().collect::<Vec<_>>().first_chunk::<7>()?;
        (size.integer() == Some(0)).then_some([handle, name])
    });
    called.chain(listed).collect()
}

fn stubs(module: Module, unit: &mut Unit) -> Vec<(Value, Kernel)> {
    let describe = |[handle, name]: [Value; 2]| {
        // HIP's handle is a variable that points to the stub.
        let stub = if handle.is_global_variable() { handle.initializer()? } else { handle };
        let parameters = kernel::parameters(Some(stub).filter(|stub| stub.is_function())?, &mut unit.types)?;
        let mut kernel = Kernel { symbol: name.c_text()?, parameters, ..kernel::named(stub) };
        kernel.name = kernel.name.replace("__device_stub__", "");
        nvcc::tidy(&mut kernel);
        Some((handle, kernel))
    };
    registered(module).into_iter().filter_map(describe).collect()
}

/// Which architecture will run is not known, so a kernel gets the limits that hold for all of them.
fn limit(kernel: &mut Kernel, described: &[&Kernel]) {
    let most: Option<Vec<_>> = described.iter().map(|each| each.max_threads).collect();
    kernel.max_threads = most.into_iter().flatten().max();
    let Some(first) = described.first() else { return };
    let agree = described.iter().all(|each| each.required_threads == first.required_threads);
    kernel.required_threads = first.required_threads.filter(|_| agree);
    for (parameter, twin) in kernel.parameters.iter_mut().zip(&first.parameters) {
        if parameter.name.is_empty() {
            parameter.name = twin.name.clone();
        }
    }
}

fn keep(devices: &[Device], types: &[Type], module: Module, unit: &Unit) {
    let own = unit.types.closure(devices.iter().flat_map(Device::types));
    let types = types.iter().chain(own).map(|ty| unit.emit_type(ty));
    let devices =
        devices.iter().map(|device| unit.record_global("__typeart_device", &Record::Device(device.clone())));
    module.keep(&types.chain(devices).collect::<Vec<_>>());
}

pub fn register(module: Module, markers: &Markers, unit: &mut Unit) {
    let (handles, mut kernels): (Vec<_>, Vec<_>) = stubs(module, unit).into_iter().unzip();
    let (mut devices, types) = match nvcc::Intermediate::of(module) {
        Some(file) => file.describe(module, markers, &kernels, unit),
        None => handover::collect(|source| source == unit.record.source),
    };
    devices.retain(|device| !device.kernels.is_empty() || !device.variables.is_empty());
    if !devices.is_empty() {
        keep(&devices, &types, module, unit);
    }
    if kernels.is_empty() {
        return;
    }
    let mut described = HashMap::<_, Vec<_>>::new();
    for kernel in devices.iter().flat_map(|device| &device.kernels) {
        described.entry(&kernel.symbol).or_default().push(kernel);
    }
    for kernel in &mut kernels {
        limit(kernel, described.get(&kernel.symbol).map_or(&[], Vec::as_slice));
    }
    let host = Device { kernels, ..Device::default() };
    unit.export(host.types().filter(|ty| matches!(ty, TypeRef::Named(_))));
    // It stays out of the section of records, since it describes no device.
    let record = module.constant_bytes(&Record::Device(host).encode());
    let arguments = [
        module.define_global("__typeart_stubs", record, true, 1),
        module.define_global("__typeart_handles", module.pointer().constant_array(&handles), true, 8),
        module.word(handles.len() as u64),
    ];
    let calling = |name, runtime| Builder::function_calling(module, name, runtime, &arguments);
    let (load, unload) = (
        calling("__typeart_load_kernels", "__typeart_gpu_register"),
        calling("__typeart_unload_kernels", "__typeart_gpu_unregister"),
    );
    module.run_at_load(load, Some(unload), PRIORITY);
}
