//! Places in the source that allocate, free or use memory.

use crate::TypeRef;
use serde::{Deserialize, Serialize};

/// An index into [`Unit::texts`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Text(pub u32);

/// New variants go at the end, since a variant's position is its encoding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Purpose {
    /// A call of an allocator.
    Heap,
    /// A call or conversion that types a heap block if it turns out to be the one just allocated.
    Wrapper,
    Stack,
    Global,
    ThreadLocal,
    Free,
    /// A checked call of an API.
    Call,
    /// A buffer of a checked call. Its type is what the pointer points to, before any cast in the call's arguments.
    Argument,
    /// A place where a pointer to the type goes out of sight, as when it becomes a `void*`.
    View,
}

/// How a site's type fills the memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Shape {
    /// As many elements as fit.
    Array,
    /// As many as fit, but only a conversion says so. For a struct, only the first is certain.
    Presumed,
    /// One struct, whose last member is an array that takes the rest.
    Flexible,
    /// As `Array`, but the source gives its integers no sign, so either sign matches.
    Signless,
    /// As `Array`, but only a `sizeof` says so, which may be no more than a measure of room.
    Sized,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Site {
    pub purpose: Purpose,
    pub file: Text,
    pub function: Text,
    pub line: u32,
    pub column: u32,
    /// The variable that holds or receives the memory, or the function that is called. May be empty.
    pub name: Text,
    pub ty: TypeRef,
    pub shape: Shape,
    /// Bytes before the first element: an array cookie.
    pub header: u32,
    /// The size, where the compiler knows it.
    pub bytes: Option<u64>,
}

/// The sites of one translation unit.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Unit {
    pub source: String,
    pub texts: Vec<String>,
    pub sites: Vec<Site>,
}

impl Unit {
    /// Decoding has checked that every text of a site exists.
    pub fn text(&self, text: Text) -> &str {
        &self.texts[text.0 as usize]
    }

    pub(crate) fn flaw(&self) -> Option<&'static str> {
        let exists = |text: &Text| (text.0 as usize) < self.texts.len();
        let is_whole = self.sites.iter().all(|site| [site.file, site.function, site.name].iter().all(exists));
        (!is_whole).then_some("a site names a text that its unit lacks")
    }
}
