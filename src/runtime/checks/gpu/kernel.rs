//! The kernels that are loaded, and the pointers that each takes.

use super::twin::Twin;
use crate::matcher::Layout;
use crate::model::{Registry, Type, units};
use crate::sys::lock::{Guard, Level, Lock};
use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};
use typeart_layout::gpu::CLOSURE;
use typeart_layout::{Record, TypeRef, device};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Parameter,
    /// Captured by a lambda, whose body therefore names it.
    Capture,
    /// In a struct, which may also have members that only the host uses.
    Member,
}

pub struct Pointer {
    pub parameter: usize,
    offset: usize,
    pub name: String,
    pub role: Role,
    pub pointee: &'static Type,
    pub layout: OnceLock<Option<Layout>>,
}

pub struct Kernel {
    pub name: String,
    pub twin: Option<Twin>,
    pub max_threads: Option<u64>,
    pub required_threads: Option<[u64; 3]>,
    /// In the order of the parameters.
    pointers: Vec<Pointer>,
    /// The record that it came from.
    unit: usize,
}

/// By handle. Several units may have one instance of a template.
pub type Kernels = BTreeMap<usize, Arc<Kernel>>;

pub fn kernels() -> Guard<'static, Kernels> {
    static KERNELS: Lock<Kernels> = Lock::new(Level::GpuKernels, BTreeMap::new());
    KERNELS.lock()
}

/// A pointer, and its value in one launch, which is not null.
pub type Passed<'a> = (&'a Pointer, usize);

impl Kernel {
    fn new(kernel: device::Kernel, twin: Option<Twin>, types: &Registry, unit: usize) -> Self {
        let mut pointers = Vec::new();
        for (index, parameter) in kernel.parameters.iter().enumerate() {
            let mut add = |path: &str, offset: u64, role, pointee: TypeRef| {
                let name = match &*parameter.name {
                    "" => format!("argument {}{path}", index + 1),
                    name => format!("'{name}{path}'"),
                };
                let (offset, pointee, layout) = (offset as usize, types.get(pointee), OnceLock::new());
                pointers.push(Pointer { parameter: index, offset, name, role, pointee, layout });
            };
            if parameter.is_pointer {
                add("", 0, Role::Parameter, parameter.ty);
            }
            for inner in &parameter.pointers {
                let is_capture =
                    parameter.properties.get(CLOSURE).is_some() && inner.path.rfind(['.', '[']) == Some(0);
                add(
                    &inner.path,
                    inner.offset,
                    if is_capture { Role::Capture } else { Role::Member },
                    inner.pointee,
                );
            }
        }
        let device::Kernel { name, max_threads, required_threads, .. } = kernel;
        Self { name, twin, max_threads, required_threads, pointers, unit }
    }

    /// # Safety
    /// `arguments` must be the array of a launch of this kernel.
    pub unsafe fn passed(&self, arguments: usize) -> Vec<Passed<'_>> {
        // SAFETY: the array has the address of each argument, which the vendor is about to copy, and the pointer
        // lies inside its argument.
        let passed = self.pointers.iter().filter_map(|pointer| unsafe {
            let value = Some((arguments as *const usize).add(pointer.parameter).read())
                .filter(|&value| value != 0)?;
            Some((pointer, ((value + pointer.offset) as *const usize).read_unaligned()))
                .filter(|it| it.1 != 0)
        });
        passed.collect()
    }
}

/// `record` describes the kernels that have these handles. A twin's handle is the address of its kernel's.
///
/// # Safety
/// `record` must be one that the pass emitted.
pub unsafe fn register(record: usize, handles: &[usize]) {
    // SAFETY: the caller's promise.
    let bytes = unsafe { units::record_at(record) };
    let Ok((Record::Device(device), _)) = bytes.and_then(Record::decode) else { return };
    let mut twins = device.tracking.map(crate::checks::twin::Twin::all).unwrap_or_default();
    let units = units::lock();
    let describe = |(handle, kernel): (&usize, device::Kernel)| {
        let twin = |described| Twin {
            described,
            handle: std::ptr::from_ref(handle).addr(),
            parameters: kernel.parameters.len(),
        };
        let twin = twins.remove(&kernel.symbol).map(twin);
        (*handle, Arc::new(Kernel::new(kernel, twin, &units.types, record)))
    };
    let described: Vec<_> = handles.iter().zip(device.kernels).map(describe).collect();
    // Another unit's instance of a template may have been built without a twin.
    let mut kernels = kernels();
    for (handle, kernel) in described {
        if kernel.twin.is_some() || kernels.get(&handle).is_none_or(|known| known.twin.is_none()) {
            kernels.insert(handle, kernel);
        }
    }
}

pub fn unregister(record: usize, handles: &[usize]) {
    let mut kernels = kernels();
    for handle in handles {
        if kernels.get(handle).is_some_and(|kernel| kernel.unit == record) {
            kernels.remove(handle);
        }
    }
}
