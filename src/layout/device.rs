//! What a translation unit puts on a device: its kernels and its variables.

use crate::track::Tracking;
use crate::{Space, TypeRef};
use serde::{Deserialize, Serialize};

/// A fact that only some targets have.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Property {
    Flag,
    Number(u64),
    Numbers(Vec<u64>),
    Text(String),
    Texts(Vec<String>),
}

/// By the names that `typeart inspect` shows. A later release can add names without a new format.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Properties(pub Vec<(String, Property)>);

impl Properties {
    pub fn get(&self, name: &str) -> Option<&Property> {
        self.0.iter().find(|(known, _)| known == name).map(|(_, value)| value)
    }

    pub fn set(&mut self, name: &str, value: Property) {
        self.0.retain(|(known, _)| known != name);
        self.0.push((name.into(), value));
    }
}

/// A handle that a kernel uses only through built-ins. New variants go at the end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Resource {
    Texture,
    Surface,
    Sampler,
    Image,
    Pipe,
    /// Any other, such as a queue or an event.
    Opaque,
}

impl Resource {
    pub const fn name(self) -> &'static str {
        match self {
            Self::Texture => "texture",
            Self::Surface => "surface",
            Self::Sampler => "sampler",
            Self::Image => "image",
            Self::Pipe => "pipe",
            Self::Opaque => "opaque",
        }
    }
}

/// A pointer inside a parameter that is passed by value.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct InnerPointer {
    /// The way from the parameter, such as `.rows[1].data`.
    pub path: String,
    pub offset: u64,
    pub pointee: TypeRef,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Parameter {
    /// May be empty.
    pub name: String,
    /// Of a pointer, what it points to, which for `void` is bytes.
    pub ty: TypeRef,
    pub is_pointer: bool,
    /// Of a pointer, whether what it points to is.
    pub is_const: bool,
    /// What a pointer points into.
    pub space: Option<Space>,
    pub resource: Option<Resource>,
    pub pointers: Vec<InnerPointer>,
    /// Such as `alignment`, `grid_constant` and `access`.
    pub properties: Properties,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Kernel {
    /// As the user would write it, without parameters.
    pub name: String,
    pub symbol: String,
    pub file: String,
    pub line: u32,
    pub parameters: Vec<Parameter>,
    /// The most threads in one block or work-group, if the source limits them.
    pub max_threads: Option<u64>,
    /// The only shape of block or work-group that it may be launched with.
    pub required_threads: Option<[u64; 3]>,
    /// Such as `min_blocks`, `max_registers` and `vec_type_hint`.
    pub properties: Properties,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Variable {
    pub name: String,
    pub symbol: String,
    pub file: String,
    pub line: u32,
    /// The function that it is declared in, if any.
    pub function: String,
    /// Of one element.
    pub ty: TypeRef,
    /// `None` if the launch decides.
    pub count: Option<u64>,
    pub space: Space,
    pub resource: Option<Resource>,
    /// Such as `storage_class`.
    pub properties: Properties,
}

/// One translation unit, compiled for one device. The records of its types come before it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Device {
    /// The first part of the triple, such as `nvptx64`.
    pub target: String,
    /// Such as `sm_80`. May be empty.
    pub architecture: String,
    pub source: String,
    pub kernels: Vec<Kernel>,
    pub variables: Vec<Variable>,
    /// If a kernel asks for types.
    pub tracking: Option<Tracking>,
}

impl Device {
    /// The types that it names itself. These may hold others.
    pub fn types(&self) -> impl Iterator<Item = TypeRef> {
        let parameters = self.kernels.iter().flat_map(|kernel| &kernel.parameters);
        parameters
            .flat_map(|parameter| parameter.pointers.iter().map(|inner| inner.pointee).chain([parameter.ty]))
            .chain(self.variables.iter().map(|variable| variable.ty))
            .chain(self.tracking.iter().flat_map(|tracking| &tracking.types).map(|&(ty, _)| ty))
    }
}
