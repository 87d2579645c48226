//! The handles to LLVM's objects. The other files of this layer give them their methods.

use llvm_sys::prelude::*;
use std::ptr::NonNull;

#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct Module(pub(super) LLVMModuleRef);

#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct Type(pub(super) LLVMTypeRef);

/// LLVM takes arrays as mutable pointers, and does not change them.
pub(super) fn array<T, Raw>(items: &[T]) -> *mut Raw {
    items.as_ptr().cast_mut().cast()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Value(pub(super) NonNull<llvm_sys::LLVMValue>);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Block(pub(super) LLVMBasicBlockRef);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Node(pub(super) NonNull<llvm_sys::LLVMOpaqueMetadata>);

/// Text that LLVM owns. Bytes that are not UTF-8 are replaced.
pub(super) fn text<'a>(start: *const std::ffi::c_char, length: usize) -> std::borrow::Cow<'a, str> {
    let bytes = if length == 0 { &[] } else { llvm!(std::slice::from_raw_parts(start.cast(), length)) };
    // This test is the faster one by far.
    str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Into::into)
}

pub(super) fn c_string(text: &str) -> std::ffi::CString {
    std::ffi::CString::new(text).unwrap_or_default()
}
