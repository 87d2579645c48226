//! The host's side of a CUDA or HIP unit: puts the descriptions of its device code into its object, and tells the
//! runtime which handle is which kernel.
//!
//! A *stub* is the host function that launches a kernel, and a *handle* is the address by which the host names the
//! kernel to the vendor's runtime. Launches are checked against the parameters of the stubs, since those have the
//! layouts that the host's code fills in. Only the launch limits come from the device's side.

mod captures;
mod lowered;
mod nvcc;
mod ptx;

use crate::calls::gpu::kokkos_invoker;
use crate::calls::gpu::registration::Registration;
use crate::device::{handover, kernel};
use crate::llvm::{Module, Value};
use crate::source::describe::underlying;
use crate::source::marker::Markers;
use crate::source::naming;
use crate::source::unit::Unit;
use captures::Captures;
use foldhash::HashMap;
use typeart_layout::device::{Device, Kernel};
use typeart_layout::entry;
use typeart_layout::track::Tracking;
use typeart_layout::{Record, Type, TypeRef};

/// After the unit's own constructor, which registers the types.
const PRIORITY: i32 = 3;

/// HIP's handle is a variable that points to the stub.
fn stub_of(handle: Value) -> Option<Value> {
    if handle.is_global_variable() { handle.initializer() } else { Some(handle) }
        .filter(|stub| stub.is_function())
}

/// The kernels that the unit registers with the vendor, each with its handle.
fn stubs(module: Module, unit: &mut Unit) -> Vec<((Registration, Value), Kernel)> {
    let describe = |registration: Registration| {
        let (handle, symbol) = registration.subject()?;
        let stub = stub_of(handle)?;
        let parameters = kernel::parameters(stub, &mut unit.types)?;
        let mut kernel = Kernel { symbol, parameters, ..kernel::named(stub) };
        kernel.name = kernel.name.replace("__device_stub__", "");
        nvcc::tidy(&mut kernel);
        Some(((registration, handle), kernel))
    };
    Registration::all(module).into_iter().filter_map(describe).collect()
}

/// Describes a function through which Kokkos starts a functor as a kernel that takes this by value.
fn functor_launch(invoker: Value, captures: &Captures, unit: &mut Unit) -> Option<Kernel> {
    kokkos_invoker(invoker)?;
    let functor = underlying(underlying(*invoker.signature()?.get(1)?)?.facts().base);
    let mut parameter = kernel::parameter("driver".into(), functor, &mut unit.types);
    captures.describe(&mut parameter, functor);
    Some(Kernel {
        name: naming::qualified(&functor?.facts()),
        parameters: vec![parameter],
        ..Kernel::default()
    })
}

/// Which architecture will run is not known, so a kernel gets the limits that hold for all of them.
fn add_limits(kernel: &mut Kernel, described: &[&Kernel]) {
    let most: Option<Vec<_>> = described.iter().map(|each| each.max_threads).collect();
    kernel.max_threads = most.into_iter().flatten().max();
    let Some(first) = described.first() else { return };
    let agree = described.iter().all(|each| each.required_threads == first.required_threads);
    kernel.required_threads = first.required_threads.filter(|_| agree);
    for (parameter, on_device) in kernel.parameters.iter_mut().zip(&first.parameters) {
        if parameter.name.is_empty() {
            parameter.name = on_device.name.clone();
        }
    }
}

/// Puts the records into the object, for `typeart inspect`.
fn keep(devices: &[Device], types: &[Type], module: Module, unit: &Unit) {
    let own = unit.types.closure(devices.iter().flat_map(Device::types));
    let types = types.iter().chain(own).map(|ty| unit.emit_type(ty));
    let devices =
        devices.iter().map(|device| unit.record_global("__typeart_device", &Record::Device(device.clone())));
    module.keep(&types.chain(devices).collect::<Vec<_>>());
}

/// The host does not know which architecture will run, so it can launch only twins that all of them share.
fn shared_tracking(devices: &[Device]) -> Option<Tracking> {
    let tracking = devices.iter().find_map(|device| device.tracking.clone())?;
    let agree = devices.iter().all(|device| device.tracking.as_ref() == Some(&tracking));
    if !agree {
        let source = tracking.unit.source.escape_debug();
        eprintln!(
            "typeart: warning: the kernels of {source} get no answers, since what they track differs between architectures; build for one"
        );
    }
    agree.then_some(tracking)
}

pub fn register(module: Module, markers: &Markers, unit: &mut Unit) {
    let ((registrations, mut handles), mut kernels): ((Vec<_>, Vec<_>), Vec<_>) =
        stubs(module, unit).into_iter().unzip();
    let (mut devices, types) = match nvcc::Intermediate::of(module) {
        Some(file) => file.describe(module, markers, &kernels, unit),
        None => handover::collect(|source| source == unit.record.source),
    };
    let tracking = shared_tracking(&devices);
    devices.retain(|device| !device.kernels.is_empty() || !device.variables.is_empty());
    if !devices.is_empty() {
        keep(&devices, &types, module, unit);
    }
    if kernels.is_empty() {
        return;
    }
    let mut described = HashMap::<_, Vec<_>>::default();
    for kernel in devices.iter().flat_map(|device| &device.kernels) {
        described.entry(&kernel.symbol).or_default().push(kernel);
    }
    let captures = Captures::new(markers);
    for (kernel, &handle) in kernels.iter_mut().zip(&handles) {
        add_limits(kernel, described.get(&kernel.symbol).map_or(&[], Vec::as_slice));
        let types = stub_of(handle).and_then(Value::signature).into_iter().flatten().skip(1);
        kernel.parameters.iter_mut().zip(types).for_each(|(parameter, ty)| captures.describe(parameter, ty));
    }
    for invoker in module.definitions() {
        if let Some(kernel) = functor_launch(invoker, &captures, unit) {
            kernels.push(kernel);
            handles.push(invoker);
        }
    }
    let table = module.define_global("__typeart_handles", module.pointer().constant_array(&handles), true, 8);
    if let Some(tracking) = &tracking {
        types.into_iter().for_each(|ty| unit.types.adopt(ty));
        let fingerprint = tracking.fingerprint();
        for twin in &tracking.twins {
            if let Some(index) = kernels.iter().position(|kernel| kernel.symbol == twin.kernel) {
                registrations[index].repeat_for(
                    module,
                    table.constant_offset(8 * index as u64),
                    &twin.symbol(fingerprint),
                );
            }
        }
    }
    let host = Device { kernels, tracking, ..Device::default() };
    unit.export(host.types().filter(|ty| matches!(ty, TypeRef::Named(_))));
    // It stays out of the section of records, since it describes no device.
    let record = module.constant_bytes(&Record::Device(host).encode());
    let arguments =
        [module.define_global("__typeart_stubs", record, true, 1), table, module.word(handles.len() as u64)];
    let calling = |name, entry| module.function_calling(name, entry, &arguments);
    let (load, unload) = (
        calling("__typeart_load_kernels", entry::GPU_REGISTER),
        calling("__typeart_unload_kernels", entry::GPU_UNREGISTER),
    );
    module.run_at_load(load, Some(unload), PRIORITY);
}
