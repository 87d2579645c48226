//! How device targets annotate code: calling conventions, address spaces, attributes and metadata.

use super::handle::{Module, Type, Value, c_string, text};
use super::value::attribute_kind;
use llvm_sys::core::*;
use llvm_sys::{LLVMAttributeFunctionIndex, LLVMTypeKind};
use std::borrow::Cow;
use std::ffi::CStr;
use std::ptr::null_mut;

impl Type {
    /// `None` for what is not a pointer.
    pub fn address_space(self) -> Option<u32> {
        (self.kind() == LLVMTypeKind::LLVMPointerTypeKind).then(|| llvm!(LLVMGetPointerAddressSpace(self.0)))
    }

    /// The name of an opaque type such as `target("spirv.Image", ...)`.
    pub fn target_name(self) -> Option<Cow<'static, str>> {
        (self.kind() == LLVMTypeKind::LLVMTargetExtTypeKind)
            .then(|| llvm!(CStr::from_ptr(LLVMGetTargetExtTypeName(self.0))).to_string_lossy())
    }

    /// For `half`, `float` and `double`.
    pub fn float_bits(self) -> Option<u32> {
        match self.kind() {
            LLVMTypeKind::LLVMHalfTypeKind => Some(16),
            LLVMTypeKind::LLVMFloatTypeKind => Some(32),
            LLVMTypeKind::LLVMDoubleTypeKind => Some(64),
            _ => None,
        }
    }

    /// For a struct with no name and two fields of one type, as a complex number is: that type.
    pub fn halves(self) -> Option<Self> {
        let is_pair = self.kind() == LLVMTypeKind::LLVMStructTypeKind
            && llvm!(LLVMIsLiteralStruct(self.0)) != 0
            && llvm!(LLVMCountStructElementTypes(self.0)) == 2;
        let field = |index| Self(llvm!(LLVMStructGetTypeAtIndex(self.0, index)));
        (is_pair && field(0) == field(1)).then(|| field(0))
    }

    /// What arrays and vectors are made of in the end, and how many of those.
    pub fn scalars(self) -> (Self, u64) {
        let length = match self.kind() {
            LLVMTypeKind::LLVMArrayTypeKind => llvm!(LLVMGetArrayLength2(self.0)),
            LLVMTypeKind::LLVMVectorTypeKind => llvm!(LLVMGetVectorSize(self.0)).into(),
            _ => return (self, 1),
        };
        let (scalar, each) = Self(llvm!(LLVMGetElementType(self.0))).scalars();
        (scalar, each.saturating_mul(length))
    }
}

/// Functions. Parameters count from 0.
impl Value {
    pub fn calling_convention(self) -> u32 {
        llvm!(LLVMGetFunctionCallConv(self.raw()))
    }

    fn text_at(self, index: u32, key: &str) -> Option<Cow<'static, str>> {
        let mut length = 0;
        let found =
            llvm!(LLVMGetStringAttributeAtIndex(self.raw(), index, key.as_ptr().cast(), key.len() as u32));
        (!found.is_null())
            .then(|| text(llvm!(LLVMGetStringAttributeValue(found, &mut length)), length as usize))
    }

    pub fn attribute_text(self, key: &str) -> Option<Cow<'static, str>> {
        self.text_at(LLVMAttributeFunctionIndex, key)
    }

    pub fn set_attribute_text(self, key: &str, text: &str) {
        llvm!(LLVMAddTargetDependentFunctionAttr(
            self.raw(),
            c_string(key).as_ptr(),
            c_string(text).as_ptr()
        ));
    }

    pub fn parameter_text(self, parameter: usize, key: &str) -> Option<Cow<'static, str>> {
        self.text_at(parameter as u32 + 1, key)
    }

    pub fn parameter_alignment(self, parameter: usize) -> Option<u64> {
        let found =
            llvm!(LLVMGetEnumAttributeAtIndex(self.raw(), parameter as u32 + 1, attribute_kind("align")));
        (!found.is_null()).then(|| llvm!(LLVMGetEnumAttributeValue(found)))
    }

    /// The operands of the node that is attached to a function under this name.
    pub fn attachment(self, name: &str) -> Option<Vec<Option<Self>>> {
        let (kind, mut count) = (self.metadata_kind(name), 0);
        let all = llvm!(LLVMGlobalCopyAllMetadata(self.raw(), &mut count));
        let found =
            (0..count as u32).find(|&index| llvm!(LLVMValueMetadataEntriesGetKind(all, index)) == kind);
        let node = found.map(|index| llvm!(LLVMValueMetadataEntriesGetMetadata(all, index)));
        llvm!(LLVMDisposeValueMetadataEntries(all));
        Some(Self::must(llvm!(LLVMMetadataAsValue(self.module().context(), node?))).node_operands())
    }
}

/// Metadata.
impl Value {
    /// Empty for what is not a node.
    pub fn node_operands(self) -> Vec<Option<Self>> {
        if llvm!(LLVMIsAMDNode(self.raw())).is_null() {
            return Vec::new();
        }
        let mut operands = vec![null_mut(); llvm!(LLVMGetMDNodeNumOperands(self.raw())) as usize];
        llvm!(LLVMGetMDNodeOperands(self.raw(), operands.as_mut_ptr()));
        operands.into_iter().map(Self::new).collect()
    }

    /// `None` for what is not a metadata string.
    pub fn node_text(self) -> Option<Cow<'static, str>> {
        let mut length = 0;
        let start = llvm!(LLVMGetMDString(self.raw(), &mut length));
        (!start.is_null()).then(|| text(start, length as usize))
    }

    /// The C string that a constant variable holds.
    pub fn c_text(self) -> Option<String> {
        let bytes = Some(self).filter(|value| value.is_global_variable())?.initializer()?;
        if llvm!(LLVMIsAConstantDataSequential(bytes.raw())).is_null()
            || llvm!(LLVMIsConstantString(bytes.raw())) == 0
        {
            return None;
        }
        let mut length = 0;
        let start = llvm!(LLVMGetAsString(bytes.raw(), &mut length));
        Some(text(start, length).trim_end_matches('\0').into())
    }
}

impl Module {
    /// Appends a node with one string to a named list.
    pub fn add_named_text(self, name: &str, text: &str) {
        llvm!({
            let mut string = LLVMMDStringInContext2(self.context(), text.as_ptr().cast(), text.len());
            let node =
                LLVMMetadataAsValue(self.context(), LLVMMDNodeInContext2(self.context(), &mut string, 1));
            LLVMAddNamedMetadataOperand(self.raw(), c_string(name).as_ptr(), node);
        });
    }

    /// Keeps variables that nothing refers to from both the optimiser and the linker.
    pub fn keep(self, globals: &[Value]) {
        llvm!(super::shim::typeart_keep(self.raw(), globals.as_ptr(), globals.len()));
    }

    /// The nodes of a named list.
    pub fn named_nodes(self, name: &str) -> Vec<Value> {
        let name = c_string(name);
        let count = llvm!(LLVMGetNamedMetadataNumOperands(self.raw(), name.as_ptr()));
        let mut nodes = vec![null_mut(); count as usize];
        llvm!(LLVMGetNamedMetadataOperands(self.raw(), name.as_ptr(), nodes.as_mut_ptr()));
        nodes.into_iter().filter_map(Value::new).collect()
    }
}
