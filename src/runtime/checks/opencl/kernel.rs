//! What a kernel takes: from the records in its program's SPIR-V, or else from `clGetKernelArgInfo`.
//!
//! OpenCL does not say when a kernel is destroyed, so a remembered description may be that of an earlier
//! kernel with the same handle. It can clear a call, but only a fresh one may accuse it.

use super::library::*;
use super::state;
use crate::checks::twin::Twin;
use crate::matcher::Layout;
use crate::model::{Type, units};
use crate::sys::log;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Once};
use typeart_layout::device::{self, Resource};
use typeart_layout::finding::{Location, Note, Plain};
use typeart_layout::opencl::Number;
use typeart_layout::track::original_of;
use typeart_layout::{Record, Space, spirv};

/// Types above this size are not compared.
const MAX_ELEMENT_BYTES: usize = 1 << 30;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Takes {
    Value,
    Pointer(Space),
    Resource(Resource),
}

pub struct Element {
    pub ty: &'static Type,
    pub layout: Layout,
}

pub struct Parameter {
    /// As a message names it.
    pub name: String,
    /// Its type as the user wrote it.
    pub declared: String,
    pub takes: Takes,
    /// The value, or what the pointer points to. `None` if that is not known.
    pub element: Option<Element>,
    pub is_const: bool,
}

pub struct Kernel {
    pub name: String,
    location: Location,
    /// Empty if nothing is known.
    pub parameters: Vec<Parameter>,
    pub twin: Option<Twin>,
}

/// The kernels of a module by their symbols.
pub type Kernels = Arc<BTreeMap<String, Arc<Kernel>>>;

/// Some program is from SPIR-V, or from a binary that may be.
static USES_IL: AtomicBool = AtomicBool::new(false);

pub fn note_il() {
    USES_IL.store(true, Relaxed);
}

impl Element {
    fn of(ty: &'static Type) -> Option<Self> {
        let layout = (1..=MAX_ELEMENT_BYTES).contains(&ty.size).then(|| Layout::of_type(ty))??;
        Some(Self { ty, layout })
    }
}

impl Parameter {
    fn new(index: usize, name: &str, declared: String, takes: Takes) -> Self {
        let name = if name.is_empty() {
            format!("argument {index}")
        } else {
            format!("argument {index} ('{name}')")
        };
        Self { name, declared, takes, element: None, is_const: false }
    }

    fn recorded(index: usize, described: &device::Parameter) -> Self {
        let ty = units::lock().types.get(described.ty);
        let takes = match (described.resource, described.is_pointer) {
            (Some(resource), _) => Takes::Resource(resource),
            (None, true) => Takes::Pointer(described.space.unwrap_or(Space::Generic)),
            (None, false) => Takes::Value,
        };
        let declared = match described.properties.get("declared_type") {
            Some(device::Property::Text(name)) => name.clone(),
            _ => format!("{}{}", ty.name(), if described.is_pointer { "*" } else { "" }),
        };
        // Bytes stand for `void`, and for a type that bitcode without debug information does not spell out.
        let element = Element::of(ty).filter(|_| !ty.is_bytes() || described.is_pointer);
        Self { element, is_const: described.is_const, ..Self::new(index, &described.name, declared, takes) }
    }

    /// Where a driver derives type names from SPIR-V, they are the code generator's guesses.
    fn queried(argument: Subject, index: usize, has_true_names: bool) -> Option<Self> {
        const GLOBAL: usize = 0x119B;
        const LOCAL: usize = 0x119C;
        const CONSTANT: usize = 0x119D;
        const IS_CONST: usize = 1;
        const IS_PIPE: usize = 8;
        let (declared, space) = (argument.text(ARG_TYPE_NAME)?, argument.word(ARG_ADDRESS_QUALIFIER)?);
        let qualifiers = argument.word(ARG_TYPE_QUALIFIER).unwrap_or(0);
        let pointee = declared.strip_suffix('*').map(str::trim_end);
        let takes = match space {
            _ if qualifiers & IS_PIPE != 0 => Takes::Resource(Resource::Pipe),
            LOCAL => Takes::Pointer(Space::Shared),
            GLOBAL if pointee.is_some() => Takes::Pointer(Space::Global),
            CONSTANT if pointee.is_some() => Takes::Pointer(Space::Constant),
            GLOBAL if declared.starts_with("image") && declared.ends_with("d_t") => {
                Takes::Resource(Resource::Image)
            }
            // A typedef may hide a pointer or an image.
            GLOBAL | CONSTANT => Takes::Resource(Resource::Opaque),
            _ => Takes::Value,
        };
        let ty = match pointee.unwrap_or(&declared) {
            _ if !has_true_names => None,
            "void" => Some(Type::bytes()),
            name => Number::named(name).map(|number| {
                let ((ty, vector), types) = (number.describe(), &mut units::lock().types);
                vector.into_iter().for_each(|vector| types.add_foreign(vector));
                types.get(ty)
            }),
        };
        Some(Self {
            element: ty.and_then(Element::of),
            is_const: qualifiers & IS_CONST != 0,
            ..Self::new(index, &argument.text(ARG_NAME).unwrap_or_default(), declared.clone(), takes)
        })
    }
}

/// A program is often loaded many times, and its records are decoded once.
fn kernels_in(module: &[u8]) -> Result<Kernels, spirv::Error> {
    let encoded = spirv::extract(module)?;
    if let Some(known) = state().modules.get(&encoded) {
        return Ok(known.clone());
    }
    let mut kernels = BTreeMap::new();
    for record in typeart_layout::records(&encoded)? {
        match record {
            Record::Type(ty) => units::lock().types.add_foreign(ty),
            Record::Device(device) => {
                let mut twins = device.tracking.map(Twin::all).unwrap_or_default();
                kernels.extend(
                    device.kernels.into_iter().map(|it| Kernel::recorded(twins.remove(&it.symbol), it)),
                );
            }
            _ => {}
        }
    }
    Ok(state().modules.entry(encoded).or_insert(kernels.into()).clone())
}

impl Kernel {
    fn recorded(twin: Option<Twin>, described: device::Kernel) -> (String, Arc<Self>) {
        let parameters = described.parameters.iter().enumerate();
        let parameters = parameters.map(|(index, parameter)| Parameter::recorded(index, parameter)).collect();
        let location =
            Location { file: described.file, line: described.line, column: 1, ..Location::default() };
        (described.symbol, Arc::new(Self { name: described.name, location, parameters, twin }))
    }

    fn describe(library: Library, handle: Handle) -> Option<Arc<Self>> {
        let kernel = library.about(handle);
        let (name, count) = (kernel.text(KERNEL_FUNCTION_NAME)?, kernel.word(KERNEL_NUM_ARGS)?);
        let (name, count) =
            original_of(&name).map_or((name.clone(), count), |own| (own.into(), count.saturating_sub(1)));
        let program = library.about(kernel.word(KERNEL_PROGRAM)?);
        let has_source = program.size(PROGRAM_SOURCE).is_some_and(|size| size > 1);
        let il = if has_source { None } else { program.bytes(PROGRAM_IL) };
        let recorded = match il.as_deref().filter(|il| spirv::is_module(il)).map(kernels_in) {
            Some(Ok(kernels)) => kernels.get(&name).cloned(),
            Some(Err(error)) => {
                static SAID: Once = Once::new();
                SAID.call_once(|| {
                    log::warn(format_args!("the types of kernel '{}' are not checked: {error}", Plain(&name)))
                });
                None
            }
            None => None,
        };
        recorded.filter(|recorded| recorded.parameters.len() == count).or_else(|| {
            if kernel.word(KERNEL_CONTEXT).is_some_and(|context| library.is_before(context, [1, 2])) {
                return None;
            }
            // A program that was linked or loaded as a binary does not tell what it was made from.
            let has_true_names = has_source || (il.is_none() && !USES_IL.load(Relaxed));
            let parameters = (0..count)
                .map(|index| Parameter::queried(library.about_part(handle, index), index, has_true_names));
            let parameters = parameters.collect::<Option<_>>()?;
            Some(Arc::new(Self { name, location: Location::default(), parameters, twin: None }))
        })
    }

    pub fn fresh(library: Library, handle: Handle) -> Option<Arc<Self>> {
        let kernel = Self::describe(library, handle);
        state().kernels.insert(handle, kernel.clone());
        kernel
    }

    pub fn remembered(library: Library, handle: Handle) -> Option<Arc<Self>> {
        let known = state().kernels.get(&handle).cloned();
        known.unwrap_or_else(|| Self::fresh(library, handle))
    }

    pub fn declaration(&self, parameter: &Parameter) -> Note {
        let space = match parameter.takes {
            Takes::Pointer(Space::Shared) => "local ".into(),
            Takes::Pointer(space) => format!("{} ", space.name()),
            Takes::Resource(Resource::Pipe) => "pipe ".into(),
            _ => String::new(),
        };
        let message =
            format!("kernel '{}' declares {} as {space}{}", self.name, parameter.name, parameter.declared);
        Note { location: self.location.clone(), message }
    }
}
