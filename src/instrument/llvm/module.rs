//! Modules, types and constants.

use super::handle::{Module, Type, Value, array, c_string, text};
use super::{fault, shim};
use llvm_sys::core::*;
use llvm_sys::prelude::*;
use llvm_sys::target::{LLVMABISizeOfType, LLVMGetModuleDataLayout};
use llvm_sys::{
    LLVMLinkage as Linkage, LLVMModuleFlagBehavior, LLVMThreadLocalMode, LLVMTypeKind, LLVMVisibility, comdat,
};
use std::borrow::Cow;
use std::ffi::{CStr, c_char};
use std::iter::successors;
use std::ptr::null_mut;
use typeart_layout::entry;

fn take_message(message: *mut c_char) -> String {
    let copy = llvm!(CStr::from_ptr(message)).to_string_lossy().into_owned();
    llvm!(LLVMDisposeMessage(message));
    copy
}

impl Type {
    pub(super) fn kind(self) -> LLVMTypeKind {
        llvm!(shim::typeart_type_kind(self.0))
    }

    /// As the IR spells it. A named struct is followed by ` = ` and its definition.
    pub fn to_text(self) -> String {
        take_message(llvm!(LLVMPrintTypeToString(self.0)))
    }

    /// In the default address space.
    pub fn is_pointer(self) -> bool {
        self.kind() == LLVMTypeKind::LLVMPointerTypeKind && llvm!(LLVMGetPointerAddressSpace(self.0)) == 0
    }

    pub fn integer_bits(self) -> Option<u32> {
        (self.kind() == LLVMTypeKind::LLVMIntegerTypeKind).then(|| llvm!(LLVMGetIntTypeWidth(self.0)))
    }

    pub fn array(self, length: usize) -> Self {
        Self(llvm!(LLVMArrayType2(self.0, length as u64)))
    }

    /// The type of a function that returns this one.
    pub fn function(self, parameters: &[Self]) -> Self {
        Self(llvm!(LLVMFunctionType(self.0, array(parameters), parameters.len() as u32, 0)))
    }

    pub fn zero(self) -> Value {
        Value::must(llvm!(LLVMConstNull(self.0)))
    }

    /// Of an integer type.
    pub fn constant(self, value: u64) -> Value {
        Value::must(llvm!(LLVMConstInt(self.0, value, 0)))
    }

    pub fn constant_array(self, items: &[Value]) -> Value {
        Value::must(llvm!(LLVMConstArray2(self.0, array(items), items.len() as u64)))
    }
}

impl Module {
    pub(super) fn new(module: LLVMModuleRef) -> Self {
        Self(module)
    }

    pub(super) fn raw(self) -> LLVMModuleRef {
        self.0
    }

    pub(super) fn context(self) -> LLVMContextRef {
        llvm!(LLVMGetModuleContext(self.0))
    }

    pub fn triple(self) -> Cow<'static, str> {
        llvm!(CStr::from_ptr(LLVMGetTarget(self.0))).to_string_lossy()
    }

    pub fn source_file(self) -> Cow<'static, str> {
        let mut length = 0;
        let start = llvm!(LLVMGetSourceFileName(self.0, &mut length));
        text(start, length)
    }

    pub fn to_text(self) -> String {
        take_message(llvm!(LLVMPrintModuleToString(self.0)))
    }

    pub fn has_flag(self, name: &str) -> bool {
        !llvm!(LLVMGetModuleFlag(self.0, name.as_ptr().cast(), name.len())).is_null()
    }

    /// Modules with and without the flag can be linked.
    pub fn set_flag(self, name: &str) {
        let (behaviour, one) =
            (LLVMModuleFlagBehavior::LLVMModuleFlagBehaviorWarning, self.int(32).constant(1));
        llvm!(LLVMAddModuleFlag(
            self.0,
            behaviour,
            name.as_ptr().cast(),
            name.len(),
            LLVMValueAsMetadata(one.raw())
        ));
    }

    pub fn functions(self) -> impl Iterator<Item = Value> {
        successors(Value::new(llvm!(LLVMGetFirstFunction(self.0))), |f| {
            Value::new(llvm!(LLVMGetNextFunction(f.raw())))
        })
    }

    /// The functions with a body, as they are now.
    pub fn definitions(self) -> Vec<Value> {
        self.functions().filter(|function| !function.is_declaration()).collect()
    }

    pub fn globals(self) -> impl Iterator<Item = Value> {
        successors(Value::new(llvm!(LLVMGetFirstGlobal(self.0))), |g| {
            Value::new(llvm!(LLVMGetNextGlobal(g.raw())))
        })
    }

    pub fn function(self, name: &str) -> Option<Value> {
        Value::new(llvm!(shim::typeart_named_function(self.0, name.as_ptr(), name.len())))
    }

    pub fn global(self, name: &str) -> Option<Value> {
        Value::new(llvm!(shim::typeart_named_global(self.0, name.as_ptr(), name.len())))
    }

    pub fn size_of(self, ty: Type) -> u64 {
        llvm!(LLVMABISizeOfType(LLVMGetModuleDataLayout(self.0), ty.0))
    }

    pub fn void(self) -> Type {
        Type(llvm!(LLVMVoidTypeInContext(self.context())))
    }

    pub fn pointer(self) -> Type {
        Type(llvm!(LLVMPointerTypeInContext(self.context(), 0)))
    }

    pub fn int(self, bits: u32) -> Type {
        Type(llvm!(LLVMIntTypeInContext(self.context(), bits)))
    }

    /// A 64-bit constant.
    pub fn word(self, value: u64) -> Value {
        self.int(64).constant(value)
    }

    pub fn structure(self, fields: &[Type]) -> Type {
        Type(llvm!(LLVMStructTypeInContext(self.context(), array(fields), fields.len() as u32, 0)))
    }

    pub fn constant_structure(self, fields: &[Value]) -> Value {
        Value::must(llvm!(LLVMConstStructInContext(self.context(), array(fields), fields.len() as u32, 0)))
    }

    pub fn constant_bytes(self, bytes: &[u8]) -> Value {
        Value::must(llvm!(LLVMConstStringInContext2(self.context(), bytes.as_ptr().cast(), bytes.len(), 1)))
    }

    /// Finds the function, or declares it as one that does not unwind.
    pub fn declare_function(self, name: &str, ty: Type) -> Value {
        self.function(name).unwrap_or_else(|| {
            let function = Value::must(llvm!(LLVMAddFunction(self.0, c_string(name).as_ptr(), ty.0)));
            function.add("nounwind");
            if name.starts_with(entry::PREFIX) && typeart_layout::target::is_supported(&self.triple()) {
                // Saves the jump through the PLT.
                function.add("nonlazybind");
            }
            function
        })
    }

    /// A new internal function with no blocks yet.
    pub fn define_function(self, name: &str, ty: Type) -> Value {
        let function = Value::must(llvm!(LLVMAddFunction(self.0, c_string(name).as_ptr(), ty.0)));
        llvm!(LLVMSetLinkage(function.raw(), Linkage::LLVMInternalLinkage));
        ["nounwind", "disable_sanitizer_instrumentation", "noprofile"]
            .iter()
            .for_each(|name| function.add(name));
        function
    }

    /// Finds the variable, or declares it.
    pub fn declare_global(self, name: &str, ty: Type) -> Value {
        self.global(name)
            .unwrap_or_else(|| Value::must(llvm!(LLVMAddGlobal(self.0, ty.0, c_string(name).as_ptr()))))
    }

    /// The address of a function or a variable, which is null if nothing in the program defines it.
    pub fn weak_reference(self, name: &str, is_function: bool) -> Value {
        let alias = || Value::new(llvm!(LLVMGetNamedGlobalAlias(self.0, name.as_ptr().cast(), name.len())));
        self.function(name).or(self.global(name)).or_else(alias).unwrap_or_else(|| {
            let declared = match is_function {
                true => self.declare_function(name, self.void().function(&[])),
                false => self.declare_global(name, self.int(8)),
            };
            llvm!(LLVMSetLinkage(declared.raw(), Linkage::LLVMExternalWeakLinkage));
            declared
        })
    }

    pub fn declare_thread_local(self, name: &str, ty: Type) -> Value {
        let global = self.declare_global(name, ty);
        llvm!(LLVMSetThreadLocalMode(global.raw(), LLVMThreadLocalMode::LLVMInitialExecTLSModel));
        global
    }

    /// A new private variable.
    pub fn define_global(self, name: &str, value: Value, is_constant: bool, alignment: u32) -> Value {
        fault::point();
        let global = llvm!(LLVMAddGlobal(self.0, value.ty().0, c_string(name).as_ptr()));
        llvm!({
            LLVMSetInitializer(global, value.raw());
            LLVMSetGlobalConstant(global, is_constant.into());
            LLVMSetLinkage(global, Linkage::LLVMPrivateLinkage);
            LLVMSetAlignment(global, alignment);
            shim::typeart_exempt_from_sanitizers(global);
        });
        Value::must(global)
    }

    /// Has the linker keep one variable of this name in each program or library.
    pub fn merge_by_name(self, global: Value) {
        llvm!({
            LLVMSetLinkage(global.raw(), Linkage::LLVMLinkOnceODRLinkage);
            LLVMSetVisibility(global.raw(), LLVMVisibility::LLVMHiddenVisibility);
            comdat::LLVMSetComdat(
                global.raw(),
                comdat::LLVMGetOrInsertComdat(self.0, c_string(&global.name()).as_ptr()),
            );
        });
    }

    /// A lower priority means an earlier constructor and a later destructor.
    pub fn run_at_load(self, constructor: Value, destructor: Option<Value>, priority: i32) {
        llvm!(shim::typeart_run_at_load(
            self.0,
            constructor.raw(),
            destructor.map_or(null_mut(), Value::raw),
            priority
        ));
    }

    pub fn remove_from_used_lists(self, matches: extern "C" fn(Value) -> bool) {
        llvm!(shim::typeart_remove_from_used(self.0, matches));
    }
}
