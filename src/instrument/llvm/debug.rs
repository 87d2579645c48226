//! Debug information.

use super::{Module, Value, shim};
use llvm_sys::core::*;
use llvm_sys::debuginfo::*;
use llvm_sys::prelude::*;
use std::borrow::Cow;
use std::ffi::{c_char, c_uint, c_void};
use std::mem::MaybeUninit;
use std::ptr::NonNull;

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
    pub const VOLATILE: u32 = 0x35;
    pub const RESTRICT: u32 = 0x37;
    pub const NAMESPACE: u32 = 0x39;
    pub const UNSPECIFIED: u32 = 0x3b;
    pub const RVALUE_REFERENCE: u32 = 0x42;
    pub const TEMPLATE_ALIAS: u32 = 0x43;
    pub const ATOMIC: u32 = 0x47;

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

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Node(NonNull<llvm_sys::LLVMOpaqueMetadata>);

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Text(*const c_char, usize);

impl Text {
    pub fn get(self) -> Cow<'static, str> {
        super::text(self.0, self.1)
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
    /// The length of a dimension, if it is constant.
    pub count: u64,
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

impl Node {
    fn new(node: LLVMMetadataRef) -> Option<Self> {
        NonNull::new(node).map(Self)
    }

    pub fn facts(self) -> Facts {
        let mut facts = MaybeUninit::uninit();
        llvm!(shim::typeart_node_facts(self.0.as_ptr(), facts.as_mut_ptr()));
        llvm!(facts.assume_init())
    }

    /// The items of a list. In a list of types, `None` is `void`.
    pub fn items(list: Option<Self>) -> Vec<Option<Self>> {
        let Some(list) = list else { return Vec::new() };
        let mut items = vec![None; llvm!(shim::typeart_node_operands(list.0.as_ptr(), [].as_mut_ptr(), 0))];
        llvm!(shim::typeart_node_operands(list.0.as_ptr(), items.as_mut_ptr(), items.len()));
        items
    }
}

/// A local variable that lives in memory.
#[derive(Clone, Copy)]
pub struct Variable {
    pub address: Value,
    pub node: Node,
    pub location: Option<Node>,
    /// Whether `address` holds a pointer to the variable.
    pub is_indirect: bool,
}

impl Value {
    /// Of an instruction.
    pub fn location(self) -> Option<Node> {
        Node::new(llvm!(LLVMInstructionGetDebugLoc(self.raw())))
    }

    /// Of a function.
    pub fn subprogram(self) -> Option<Node> {
        Node::new(llvm!(LLVMGetSubprogram(self.raw())))
    }

    /// The types of a function's result and parameters.
    pub fn signature(self) -> Option<Vec<Option<Node>>> {
        Some(Node::items(self.subprogram()?.facts().base?.facts().elements))
    }

    /// Of a global variable.
    pub fn described(self) -> Option<Node> {
        Node::new(llvm!(shim::typeart_global_variable(self.raw())))
    }

    /// Of a global variable: the variables that lie in it, with their offsets. A COMMON block has several.
    pub fn variables_within(self) -> Vec<(Node, u64)> {
        extern "C" fn visit(all: *mut c_void, variable: Node, offset: u64) {
            llvm!(&mut *all.cast::<Vec<(Node, u64)>>()).push((variable, offset));
        }
        let mut all: Vec<(Node, u64)> = Vec::new();
        llvm!(shim::typeart_variables_within(self.raw(), visit, (&raw mut all).cast()));
        all
    }

    /// Of a call: the type that its new-expression allocates.
    pub fn allocated_by_new(self) -> Option<Node> {
        let found = llvm!(LLVMGetMetadata(self.raw(), self.metadata_kind("heapallocsite")));
        (!found.is_null()).then(|| Node::new(llvm!(LLVMValueAsMetadata(found))))?
    }

    /// Of a function. A variable may be listed more than once.
    pub fn local_variables(self) -> Vec<Variable> {
        extern "C" fn visit(
            all: *mut c_void,
            address: LLVMValueRef,
            node: LLVMMetadataRef,
            at: LLVMMetadataRef,
            steps: c_uint,
        ) {
            if let (Some(address), Some(node)) = (Value::new(address), Node::new(node)) {
                let variable = Variable { address, node, location: Node::new(at), is_indirect: steps != 0 };
                llvm!(&mut *all.cast::<Vec<Variable>>()).push(variable);
            }
        }
        let mut all: Vec<Variable> = Vec::new();
        llvm!(shim::typeart_local_variables(self.raw(), visit, (&raw mut all).cast()));
        all
    }
}

/// What is to become of source positions. The numbers are `DICompileUnit::DebugEmissionKind`.
#[derive(Clone, Copy)]
pub enum Emission {
    Nothing = 0,
    LineTables = 2,
    Directives = 3,
}

impl Module {
    pub fn compile_unit(self) -> Option<Node> {
        Node::new(llvm!(shim::typeart_compile_unit(self.raw())))
    }

    pub fn strip_debug_info(self) {
        llvm!(LLVMStripModuleDebugInfo(self.raw()));
        for flag in ["Debug Info Version", "Dwarf Version"] {
            llvm!(shim::typeart_remove_module_flag(self.raw(), flag.as_ptr(), flag.len()));
        }
    }

    pub fn strip_all_but_positions(self, emission: Emission) {
        llvm!(shim::typeart_keep_positions(self.raw(), emission as c_uint));
    }
}
