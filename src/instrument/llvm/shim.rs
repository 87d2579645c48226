//! The functions of shim.cpp.

use super::facts::Facts;
use super::handle;
use llvm_sys::prelude::{LLVMMetadataRef as Metadata, LLVMModuleRef as Module, LLVMValueRef as Value};
use std::ffi::{c_char, c_int, c_uint, c_void};

pub type VariableVisitor = extern "C" fn(*mut c_void, Value, Metadata, Metadata, c_uint);
pub type OffsetVisitor = extern "C" fn(*mut c_void, handle::Node, u64);

unsafe extern "C" {
    pub fn typeart_opcode(instruction: Value) -> llvm_sys::LLVMOpcode;
    pub fn typeart_type_kind(ty: llvm_sys::prelude::LLVMTypeRef) -> llvm_sys::LLVMTypeKind;
    pub fn typeart_named_function(module: Module, name: *const u8, length: usize) -> Value;
    pub fn typeart_named_global(module: Module, name: *const u8, length: usize) -> Value;
    pub fn typeart_node_facts(node: Metadata, facts: *mut Facts);
    pub fn typeart_node_operands(node: Metadata, operands: *mut Option<handle::Node>, room: usize) -> usize;
    pub fn typeart_local_variables(function: Value, visit: VariableVisitor, state: *mut c_void);
    pub fn typeart_global_variable(global: Value) -> Metadata;
    pub fn typeart_variables_within(global: Value, visit: OffsetVisitor, state: *mut c_void);
    pub fn typeart_compile_unit(module: Module) -> Metadata;
    pub fn typeart_keep_positions(module: Module, kind: c_uint);
    pub fn typeart_remove_module_flag(module: Module, name: *const u8, length: usize);
    pub fn typeart_remove_from_used(module: Module, matches: extern "C" fn(handle::Value) -> bool);
    pub fn typeart_keep(module: Module, globals: *const handle::Value, count: usize);
    pub fn typeart_run_at_load(module: Module, constructor: Value, destructor: Value, priority: c_int);
    pub fn typeart_only_takes_notes(function: Value);
    pub fn typeart_exempt_from_sanitizers(global: Value);
    pub fn typeart_may_capture(call: Value, argument: c_uint) -> bool;
    pub fn typeart_may_unwind(call_or_function: Value) -> bool;
    pub fn typeart_only_reads(call: Value) -> bool;
    pub fn typeart_point_after(instruction: Value) -> Value;
    pub fn typeart_point_after_allocas(function: Value) -> Value;
    pub fn typeart_branch_unlikely(condition: Value, before: Value) -> Value;
    pub fn typeart_loop_headers(function: Value, headers: *mut llvm_sys::prelude::LLVMBasicBlockRef);
    pub fn typeart_has_effects(instruction: Value) -> bool;
    pub fn typeart_tail_call_if(condition: Value, call: Value);
    pub fn typeart_unwind_through_resume(function: Value, personality: Value);
    pub fn typeart_return_after_tail_calls(function: Value);
    pub fn typeart_copy_with_parameter(function: Value, ty: llvm_sys::prelude::LLVMTypeRef) -> Value;
    pub fn typeart_redirect(call: Value, copy: Value, argument: Value);
    pub fn typeart_move_before(moved: Value, instruction: Value);
    pub fn typeart_replace_contents(module: Module, other: Module);
    pub fn typeart_link_device_runtime(model: Value, target: *const c_char) -> bool;
}
