//! Debug information.

use super::facts::Facts;
use super::handle::{Module, Node, Value};
use super::{fault, shim, templates};
use llvm_sys::core::*;
use llvm_sys::debuginfo::*;
use llvm_sys::prelude::*;
use std::ffi::{c_uint, c_void};
use std::mem::MaybeUninit;
use std::ptr::NonNull;

impl Node {
    fn new(node: LLVMMetadataRef) -> Option<Self> {
        NonNull::new(node).map(Self)
    }

    pub fn facts(self) -> Facts {
        fault::point();
        let mut facts = MaybeUninit::uninit();
        llvm!(shim::typeart_node_facts(self.0.as_ptr(), facts.as_mut_ptr()));
        let facts = llvm!(facts.assume_init());
        match facts.template_parameters {
            Some(_) => Facts { name: templates::full_name(self, &facts), ..facts },
            None => facts,
        }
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
