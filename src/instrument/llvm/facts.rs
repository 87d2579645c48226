//! The fields of a debug node, as shim.cpp copies them out.

use super::handle::{Node, text};
use std::borrow::Cow;
use std::ffi::c_char;

/// The tags and encodings of the DWARF standard, and LLVM's flags.
pub mod dwarf {
    pub const ARRAY: u32 = 0x01;
    pub const CLASS: u32 = 0x02;
    pub const ENUMERATION: u32 = 0x04;
    pub const LEXICAL_BLOCK: u32 = 0x0b;
    pub const MEMBER: u32 = 0x0d;
    pub const POINTER: u32 = 0x0f;
    pub const REFERENCE: u32 = 0x10;
    pub const STRING: u32 = 0x12;
    pub const STRUCTURE: u32 = 0x13;
    pub const SUBROUTINE: u32 = 0x15;
    pub const TYPEDEF: u32 = 0x16;
    pub const UNION: u32 = 0x17;
    pub const COMMON_BLOCK: u32 = 0x1a;
    pub const INHERITANCE: u32 = 0x1c;
    pub const POINTER_TO_MEMBER: u32 = 0x1f;
    pub const BASE: u32 = 0x24;
    pub const CONST: u32 = 0x26;
    pub const SUBPROGRAM: u32 = 0x2e;
    pub const TEMPLATE_TYPE: u32 = 0x2f;
    pub const VOLATILE: u32 = 0x35;
    pub const RESTRICT: u32 = 0x37;
    pub const NAMESPACE: u32 = 0x39;
    pub const UNSPECIFIED: u32 = 0x3b;
    pub const RVALUE_REFERENCE: u32 = 0x42;
    pub const TEMPLATE_ALIAS: u32 = 0x43;
    pub const ATOMIC: u32 = 0x47;
    pub const TEMPLATE_TEMPLATE: u32 = 0x4106;
    pub const TEMPLATE_PACK: u32 = 0x4107;

    pub const BOOLEAN: u32 = 0x02;
    pub const COMPLEX_FLOAT: u32 = 0x03;
    pub const FLOAT: u32 = 0x04;
    pub const SIGNED: u32 = 0x05;
    pub const SIGNED_CHAR: u32 = 0x06;
    pub const UNSIGNED: u32 = 0x07;
    pub const UNSIGNED_CHAR: u32 = 0x08;
    pub const UTF: u32 = 0x10;
    pub const ASCII: u32 = 0x12;

    pub const DECLARATION: u32 = 1 << 2;
    pub const VIRTUAL: u32 = 1 << 5;
    pub const VECTOR: u32 = 1 << 11;
    pub const STATIC_MEMBER: u32 = 1 << 12;
    pub const INLINE_NAMESPACE: u32 = 1 << 15;
    pub const BIT_FIELD: u32 = 1 << 19;
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Text(*const c_char, usize);

impl Text {
    pub(super) fn of(text: &'static str) -> Self {
        Self(text.as_ptr().cast(), text.len())
    }

    pub fn get(self) -> Cow<'static, str> {
        text(self.0, self.1)
    }
}

/// The fields of any node. Those that its class lacks are empty.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Facts {
    pub name: Text,
    /// The mangled name of a C++ type with linkage.
    pub identifier: Text,
    pub file: Text,
    pub directory: Text,
    /// What a type is derived from, or the type of a variable, function or template parameter.
    pub base: Option<Node>,
    pub scope: Option<Node>,
    /// A list of members, of dimensions, or of a function's result and parameters.
    pub elements: Option<Node>,
    pub template_parameters: Option<Node>,
    pub size_bits: u64,
    pub offset_bits: u64,
    /// The length of a dimension, if it is constant, or the bits of a template's argument.
    pub count: u64,
    /// Of a dimension in Fortran. `i64::MIN` if it is not constant.
    pub lower_bound: i64,
    pub tag: u32,
    pub flags: u32,
    pub encoding: u32,
    pub line: u32,
    pub column: u32,
    /// A parameter's number, from 1.
    pub argument: u32,
    /// 0 if it is not given.
    pub align_bits: u32,
}

impl Facts {
    pub fn has(&self, flag: u32) -> bool {
        self.flags & flag != 0
    }
}
