//! Descriptors of named types.

use crate::Builtin;
use serde::{Deserialize, Serialize};
use std::fmt;

/// How deeply types may hold one another by value. The pass describes anything deeper as bytes, and
/// readers refuse it. A type without members has depth 0.
pub const MAX_NESTING: u32 = 256;
/// Debug information counts bits in 64 bits, so no size or count reaches this.
const SIZE_LIMIT: u64 = 1 << 61;

/// Identifies a type by its name and layout, the layouts of its members included.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct TypeHash([u8; 16]);

impl fmt::Display for TypeHash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", u128::from_be_bytes(self.0))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum TypeRef {
    Builtin(Builtin),
    Named(TypeHash),
}

impl TypeRef {
    pub const BYTES: Self = Self::Builtin(Builtin::Unknown);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    /// A struct or a class.
    Struct,
    Union,
    /// Its one member is the integer.
    Enum,
    /// Its one member is the array of lanes.
    Vector,
    /// A type that its file only declares. It has no members, and size 0 if even that is unknown.
    Declaration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Bits {
    /// Counted from the member's byte offset.
    pub offset: u32,
    pub width: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    Field,
    /// An array of any rank, flattened. A flexible array member has count 0.
    Array,
    Base,
    /// The member's type and offset are those of the storage unit, which other bit-fields may share.
    BitField(Bits),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Member {
    pub name: String,
    pub offset: u64,
    pub ty: TypeRef,
    pub count: u64,
    pub role: Role,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Type {
    pub name: String,
    /// What joins a declaration to its definition in another file: the mangled name in C++, the tag in
    /// C. Empty for a type that no other file can name.
    pub key: String,
    pub kind: Kind,
    pub size: u64,
    /// In order of offset. Members overlap in a union, in bit-fields and in reused tail padding.
    pub members: Vec<Member>,
}

impl Type {
    /// What no compiler would write.
    pub(crate) fn flaw(&self) -> Option<&'static str> {
        if self.size >= SIZE_LIMIT || self.members.iter().any(|member| member.count >= SIZE_LIMIT) {
            Some("a type has a size or a count of 2^61 or more")
        } else if self.members.iter().any(|member| member.offset > self.size) {
            Some("a member starts beyond the end of its type")
        } else if self.kind == Kind::Declaration && !self.members.is_empty() {
            Some("a type that is only declared has members")
        } else {
            None
        }
    }

    pub fn hash(&self) -> TypeHash {
        TypeHash(xxhash_rust::xxh3::xxh3_128(&crate::wire::payload(self)).to_be_bytes())
    }
}
