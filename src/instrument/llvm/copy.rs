//! Copies of functions that take one more argument, and code from other modules.

use super::handle::{Module, Type, Value, array, c_string};
use super::shim;
use llvm_sys::core::*;
use llvm_sys::{LLVMLinkage as Linkage, LLVMOpcode as Opcode};

impl Value {
    /// A local copy of a function, with a last parameter of this type.
    pub fn copy_with_parameter(self, ty: Type) -> Self {
        let copy = Self::must(llvm!(shim::typeart_copy_with_parameter(self.raw(), ty.0)));
        copy.make_local();
        copy
    }

    /// Whether a call has just the arguments that its function declares, and can be given another.
    pub fn is_plain_call(self) -> bool {
        let ty = llvm!(LLVMGetCalledFunctionType(self.raw()));
        let is_fixed = llvm!(LLVMIsFunctionVarArg(ty)) == 0 && !self.must_be_tail_call();
        self.is(Opcode::LLVMCall)
            && is_fixed
            && self.callee().is_some_and(|callee| callee.value_type().0 == ty)
    }

    /// Replaces a plain call by one of a copy of its function.
    pub fn redirect(self, copy: Self, argument: Self) {
        llvm!(shim::typeart_redirect(self.raw(), copy.raw(), argument.raw()));
    }

    /// Makes a direct call one through a pointer.
    pub fn call_through(self, pointer: Self) {
        self.set_operand(self.operands().count() - 1, pointer);
    }

    pub fn set_operand(self, index: usize, value: Self) {
        assert!(index < self.operands().count());
        llvm!(LLVMSetOperand(self.raw(), index as u32, value.raw()));
    }

    /// Also into another function, so the instruction loses its place in the source.
    pub fn move_before(self, instruction: Self) {
        llvm!(shim::typeart_move_before(self.raw(), instruction.raw()));
    }

    /// An address inside a variable.
    pub fn constant_offset(self, bytes: u64) -> Self {
        let (byte, offset) = (self.module().int(8), [self.module().word(bytes)]);
        Self::must(llvm!(LLVMConstInBoundsGEP2(byte.0, self.raw(), array(&offset), 1)))
    }

    pub fn make_local(self) {
        llvm!(LLVMSetLinkage(self.raw(), Linkage::LLVMInternalLinkage));
    }

    /// Gives a function this linkage, and the visibility of another.
    pub fn export_as(self, linkage: Linkage, model: Self) {
        llvm!(LLVMSetLinkage(self.raw(), linkage));
        llvm!(LLVMSetVisibility(self.raw(), LLVMGetVisibility(model.raw())));
    }

    /// Adds a target's device runtime to this function's module, for its processor. Returns whether that worked.
    pub fn link_device_runtime(self, target: &str) -> bool {
        llvm!(shim::typeart_link_device_runtime(self.raw(), c_string(target).as_ptr()))
    }

    pub fn rename(self, name: &str) {
        llvm!(LLVMSetValueName2(self.raw(), name.as_ptr().cast(), name.len()));
    }

    /// Appends to the node that is attached to a function under this name, if there is one.
    pub fn extend_attachment(self, name: &str, item: Self) {
        let Some(items) = self.attachment(name) else { return };
        let items: Vec<_> = items
            .into_iter()
            .flatten()
            .chain([item])
            .map(|it| llvm!(LLVMValueAsMetadata(it.raw())))
            .collect();
        let node = llvm!(LLVMMDNodeInContext2(self.module().context(), array(&items), items.len()));
        llvm!(LLVMGlobalSetMetadata(self.raw(), self.metadata_kind(name), node));
    }
}

impl Module {
    /// A metadata string.
    pub fn node_text(self, text: &str) -> Value {
        let string = llvm!(LLVMMDStringInContext2(self.context(), text.as_ptr().cast(), text.len()));
        Value::must(llvm!(LLVMMetadataAsValue(self.context(), string)))
    }

    /// A new local constant, in the address space of a pointer type.
    pub fn define_constant_in(self, name: &str, value: Value, pointer: Type) -> Value {
        let space = pointer.address_space().unwrap_or(0);
        let global = Value::must(llvm!(LLVMAddGlobalInAddressSpace(
            self.raw(),
            value.ty().0,
            c_string(name).as_ptr(),
            space
        )));
        llvm!({
            LLVMSetInitializer(global.raw(), value.raw());
            LLVMSetGlobalConstant(global.raw(), 1);
            LLVMSetAlignment(global.raw(), 8);
        });
        global.make_local();
        global
    }
}
