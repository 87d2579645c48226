//! Places in the source that allocate, free or use memory.

use crate::TypeRef;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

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
    /// A remark: the name is the compile directory, from which the file's relative name starts.
    Directory,
    /// A remark: the name is how the source spells the type of the other sites that have this position and type.
    Spelling,
    /// A remark: the name is an entry of the option `allocator` that the unit was compiled with, and has no call of.
    UnusedAllocator,
    /// A remark: the name is an entry of the option `allocator` that the unit has a call of.
    UsedAllocator,
    /// A call that may allocate or free for its caller, as a container's does. The name is the variable that it works on.
    Owner,
    /// A remark that only Fortran units have, each at least one. The name is empty, or an array with its bounds, as in
    /// `h(0:5,*)`: a variable of this line, or on line 0 a component of this type. A `*` is no constant.
    Fortran,
}

impl Purpose {
    /// A remark is about other sites or about its unit. No code refers to it.
    pub fn is_remark(self) -> bool {
        matches!(
            self,
            Self::Directory | Self::Spelling | Self::Fortran | Self::UnusedAllocator | Self::UsedAllocator
        )
    }
}

/// The namespaces of libraries that allocate for their callers. Their memory is told by a [`Purpose::Owner`].
pub const CONTAINER_NAMESPACES: &[&str] =
    &["std", "__gnu_cxx", "boost", "thrust", "Eigen", "Kokkos", "rmm", "umpire"];

/// Whether a site's function is in one of [`CONTAINER_NAMESPACES`].
pub fn is_in_container(function: &str) -> bool {
    function.split_once("::").is_some_and(|(outermost, _)| CONTAINER_NAMESPACES.contains(&outermost))
}

/// How a site's type fills the memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Shape {
    /// As many elements as fit.
    Array,
    /// As many as fit, but only a conversion says so. For a struct, only the first is certain. For a witness: it
    /// is a cast from another type.
    Presumed,
    /// One struct, whose last member is an array that takes the rest.
    Flexible,
    /// As `Array`, but the source gives its integers no sign, so either sign matches. In Fortran, they may be logicals.
    Signless,
    /// As `Array`, but only a `sizeof` says so, which may be no more than a measure of room.
    Sized,
    /// A block of bytes whose size is a sum of parts of several types. For a witness: its pointer has an offset, which may
    /// lead to such a part.
    Carved,
    /// For a witness: its type is not trivially copyable and has pointers in it, so its bytes mean nothing elsewhere.
    Owning,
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

/// A site's file, line, column and type, by which a [`Purpose::Spelling`] is found.
pub type SiteKey = (Text, u32, u32, TypeRef);

impl Site {
    pub fn key(&self) -> SiteKey {
        (self.file, self.line, self.column, self.ty)
    }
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

    /// Adds a remark. `about` gives it its place and type.
    pub fn remark(&mut self, purpose: Purpose, about: &Site, text: &str) {
        // Remarks share a few texts, and theirs are the last.
        const RECENT: usize = 64;
        let known = self.texts.iter().rev().take(RECENT).position(|known| known == text);
        let known = known.map(|back| self.texts.len() - 1 - back).unwrap_or_else(|| {
            self.texts.push(text.into());
            self.texts.len() - 1
        });
        self.sites.push(Site { purpose, name: Text(known as u32), bytes: None, ..*about });
    }

    /// Adds the compile directory to the files that have sites, have a relative name, and that `starts_there`.
    pub fn add_directory(&mut self, directory: &str, starts_there: impl Fn(Text) -> bool) {
        let files: BTreeMap<_, _> = self.sites.iter().map(|site| (site.file.0, site.clone())).collect();
        for site in files.values().filter(|site| starts_there(site.file)) {
            if self.text(site.file).starts_with(|first| first != '/') {
                self.remark(Purpose::Directory, site, directory);
            }
        }
    }

    pub(crate) fn flaw(&self) -> Option<&'static str> {
        let exists = |text: &Text| (text.0 as usize) < self.texts.len();
        let is_whole = self.sites.iter().all(|site| [site.file, site.function, site.name].iter().all(exists));
        (!is_whole).then_some("a site names a text that its unit lacks")
    }
}
