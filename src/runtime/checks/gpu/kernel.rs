//! The kernels that are loaded, the handles that stand for them, and the pointers that each takes.

use super::twin::Twin;
use crate::matcher::Layout;
use crate::model::{Registry, Type, units};
use crate::sys::lock::{Guard, Level, Lock};
use crate::sys::mapping::read_if_mapped;
use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};
use typeart_layout::device::{self, Parameter, Property};
use typeart_layout::gpu::{CAPTURES, CaptureUse};
use typeart_layout::{Record, TypeRef};

/// A longer name is shown without its template arguments.
const LONGEST_NAME: usize = 100;

#[derive(Clone, PartialEq, Eq)]
pub enum Role {
    Parameter,
    /// In a struct, which may also have members that only the host uses.
    Member,
    /// In the capture of a lambda that has this name.
    Captured(CaptureUse, String),
}

pub struct Pointer {
    pub parameter: usize,
    offset: usize,
    pub name: String,
    pub role: Role,
    /// It is a parameter or a capture, and not a member of one.
    pub is_whole: bool,
    pub pointee: &'static Type,
    pub layout: OnceLock<Option<Layout>>,
}

pub struct Kernel {
    pub name: String,
    symbol: String,
    pub twin: Option<Twin>,
    pub max_threads: Option<u64>,
    pub required_threads: Option<[u64; 3]>,
    /// In the order of the parameters.
    pointers: Vec<Pointer>,
    /// Where the first parameters lie in [`Values::Packed`], as far as that is certain.
    offsets: Vec<usize>,
    /// The record that it came from.
    unit: usize,
}

/// A kernel under a handle that the vendor has made.
#[derive(Clone)]
pub struct Alias {
    pub kernel: Arc<Kernel>,
    /// The module in which it was looked up by name, or 0. That may hold another build of the kernel, or a namesake.
    pub module: usize,
}

#[derive(Default)]
pub struct Kernels {
    /// By handle. Several units may have one instance of a template.
    pub own: BTreeMap<usize, Arc<Kernel>>,
    pub aliases: BTreeMap<usize, Alias>,
}

pub fn kernels() -> Guard<'static, Kernels> {
    static KERNELS: Lock<Kernels> =
        Lock::new(Level::GpuKernels, Kernels { own: BTreeMap::new(), aliases: BTreeMap::new() });
    KERNELS.lock()
}

impl Kernels {
    pub fn get(&self, handle: usize) -> Option<Alias> {
        let own = self.own.get(&handle).map(|kernel| Alias { kernel: kernel.clone(), module: 0 });
        own.or_else(|| self.aliases.get(&handle).cloned())
    }

    pub fn named(&self, module: usize, symbol: &[u8]) -> Option<Alias> {
        let kernel =
            self.own.values().find(|kernel| !symbol.is_empty() && kernel.symbol.as_bytes() == symbol)?;
        Some(Alias { kernel: kernel.clone(), module })
    }

    /// The vendor may have had the same handle for another kernel.
    pub fn set_alias(&mut self, handle: usize, alias: Option<Alias>) {
        self.aliases.remove(&handle);
        self.aliases.extend(alias.map(|alias| (handle, alias)));
    }
}

/// Where a launch has its arguments.
#[derive(Clone, Copy)]
pub enum Values {
    /// An array of their addresses.
    Array(usize),
    /// The same, for a kernel that may take fewer than its description says.
    DoubtfulArray(usize),
    /// One buffer, laid out as a struct.
    Packed { start: usize, size: usize },
}

/// A pointer, and its value in one launch, which is not null.
pub type Passed<'a> = (&'a Pointer, usize);

fn pointers_in(parameter: &Parameter, index: usize, types: &Registry) -> Vec<Pointer> {
    let pointer = |path: &str, offset: u64, role, pointee: TypeRef| {
        let name = match &*parameter.name {
            "" => format!("argument {}{path}", index + 1),
            name => format!("'{name}{path}'"),
        };
        let (offset, pointee, layout) = (offset as usize, types.get(pointee), OnceLock::new());
        Pointer { parameter: index, offset, name, is_whole: role == Role::Parameter, role, pointee, layout }
    };
    if parameter.is_pointer {
        return vec![pointer("", 0, Role::Parameter, parameter.ty)];
    }
    let captures = match parameter.properties.get(CAPTURES) {
        Some(Property::Texts(texts)) => &texts[..],
        _ => &[],
    };
    let describe = |(position, inner): (usize, &device::InnerPointer)| {
        let member = pointer(&inner.path, inner.offset, Role::Member, inner.pointee);
        let Some((usage, name)) = captures.get(position).and_then(|text| CaptureUse::with_name(text)) else {
            return member;
        };
        let is_only = captures.iter().filter(|&other| *other == captures[position]).count() == 1;
        let last = inner.path.rsplit('.').next().unwrap_or_default();
        // nvcc calls the captures `f1`, `f2` and so on, and Clang has `__this`.
        let is_numbered = last.strip_prefix('f').is_some_and(|number| number.parse::<u32>().is_ok());
        let is_whole = is_only && (last.trim_start_matches('_') == name || is_numbered);
        let shown = if is_only {
            format!("the capture '{name}'")
        } else {
            format!("'{last}' in the capture '{name}'")
        };
        Pointer { name: shown, role: Role::Captured(usage, name.into()), is_whole, ..member }
    };
    parameter.pointers.iter().enumerate().map(describe).collect()
}

/// A description has no alignments. So this ends at a struct that could lie at two offsets, as one of 16 bytes can.
fn packed_offsets(parameters: &[Parameter], types: &Registry) -> Vec<usize> {
    const WORD: usize = size_of::<usize>();
    const MOST_ALIGNED: usize = 16;
    let mut end = 0usize;
    let place = |parameter: &Parameter| {
        let ty = types.get(parameter.ty).actual();
        let size = Some(if parameter.is_pointer { WORD } else { ty.size }).filter(|&size| size != 0)?;
        let most = MOST_ALIGNED.min(1 << size.trailing_zeros());
        let least = match parameter.pointers.is_empty() {
            true if parameter.is_pointer || (!ty.is_record() && size <= WORD) => most,
            true => 1,
            false => WORD,
        };
        let offset = Some(end.next_multiple_of(most)).filter(|&it| it == end.next_multiple_of(least))?;
        end = offset + size;
        Some(offset)
    };
    parameters.iter().map_while(place).collect()
}

impl Kernel {
    fn new(kernel: device::Kernel, twin: Option<Twin>, types: &Registry, unit: usize) -> Self {
        let device::Kernel { name, symbol, parameters, max_threads, required_threads, .. } = kernel;
        let pointers = parameters.iter().enumerate().flat_map(|(index, it)| pointers_in(it, index, types));
        let name = match name.split_once('<') {
            Some((template, _)) if name.len() > LONGEST_NAME => format!("{template}<...>"),
            _ => name,
        };
        let (pointers, offsets) = (pointers.collect(), packed_offsets(&parameters, types));
        Self { name, symbol, twin, max_threads, required_threads, pointers, offsets, unit }
    }

    /// # Safety
    /// The values must be those of a launch of this kernel.
    pub unsafe fn passed(&self, values: Values) -> Vec<Passed<'_>> {
        const WORD: usize = size_of::<usize>();
        // SAFETY: the vendor is about to copy the same memory, and a pointer lies inside its argument.
        let read = |address: usize| unsafe { (address as *const usize).read_unaligned() };
        let value = |&Pointer { parameter, offset, .. }: &Pointer| match values {
            Values::Array(array) => {
                Some(read(array + WORD * parameter)).filter(|&it| it != 0).map(|it| read(it + offset))
            }
            Values::DoubtfulArray(array) => {
                let argument = read_if_mapped(array + WORD * parameter).filter(|&it| it != 0)?;
                read_if_mapped(argument.checked_add(offset).filter(|it| it.is_multiple_of(WORD))?)
            }
            Values::Packed { start, size } => Some(self.offsets.get(parameter)? + offset)
                .filter(|at| at + WORD <= size)
                .map(|at| read(start + at)),
        };
        self.pointers.iter().filter_map(|it| Some((it, value(it).filter(|&value| value != 0)?))).collect()
    }

    /// Whether the symbol says which parameters the kernel takes.
    pub fn is_mangled(&self) -> bool {
        self.symbol.starts_with("_Z")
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
    let kernels = &mut kernels().own;
    for (handle, kernel) in described {
        if kernel.twin.is_some() || kernels.get(&handle).is_none_or(|known| known.twin.is_none()) {
            kernels.insert(handle, kernel);
        }
    }
}

pub fn unregister(record: usize, handles: &[usize]) {
    let kernels = &mut kernels().own;
    for handle in handles {
        if kernels.get(handle).is_some_and(|kernel| kernel.unit == record) {
            kernels.remove(handle);
        }
    }
}
