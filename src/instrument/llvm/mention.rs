//! Ways to tie a note to a pointer that the optimiser neither acts on nor pays for.

use super::builder::Builder;
use super::handle::{Value, array, text};
use llvm_sys::LLVMTypeKind::LLVMArrayTypeKind;
use llvm_sys::core::*;
use std::iter::successors;

/// The bundle of an `llvm.assume` must have an attribute's name. No pass draws a conclusion from this one.
const BUNDLE: &str = "inreg";

impl Builder {
    /// Two calls of `llvm.assume` that say nothing about the pointer. The first follows it with its offset, and the optimiser
    /// drops it if the pointer becomes a constant offset into a global. The second, which loses any offset, then stays.
    pub fn mention(&self, pointer: Value) -> [Value; 2] {
        [self.assume(BUNDLE, &[pointer]), self.assume("separate_storage", &[pointer, pointer.ty().zero()])]
    }

    /// `llvm.assume(true) [name(operands)]`. It has one bundle: in dropping one of several, LLVM 22 reads freed memory.
    pub(super) fn assume(&self, name: &str, operands: &[Value]) -> Value {
        let ty = self.module.void().function(&[self.module.int(1)]);
        let (assume, mut truth) =
            (self.module.declare_function("llvm.assume", ty), self.module.int(1).constant(1).raw());
        let count = operands.len() as u32;
        let mut bundle =
            llvm!(LLVMCreateOperandBundle(name.as_ptr().cast(), name.len(), array(operands), count));
        let call = llvm!(LLVMBuildCallWithOperandBundles(
            self.raw,
            ty.0,
            assume.raw(),
            &mut truth,
            1,
            &mut bundle,
            1,
            c"".as_ptr()
        ));
        llvm!(LLVMDisposeOperandBundle(bundle));
        Value::must(call)
    }
}

/// Calls and invokes.
impl Value {
    /// The pointer of a [`Builder::mention`], from its first call. Where that is gone, the second gives the start of the global
    /// array that it leads into, or if it `may_lose_offset` the start of any memory. Both have the same note under `key`.
    pub fn mentioned(self, key: &str, may_lose_offset: bool) -> Option<Self> {
        let is_array = |global: Self| global.value_type().kind() == LLVMArrayTypeKind;
        let is_first = |call: Self| {
            call.calls("llvm.assume") && call.operands().count() == 3 && call.note(key) == self.note(key)
        };
        let is_alone =
            || !successors(self.previous(), |it| it.previous()).find(|it| it.is_call()).is_some_and(is_first);
        let pointer = match self.calls("llvm.assume").then(|| self.operands().collect::<Vec<_>>())?[..] {
            [_, pointer, _] => pointer,
            [_, whole, _, _]
                if (may_lose_offset || (whole.is_global_variable() && is_array(whole))) && is_alone() =>
            {
                whole
            }
            _ => return None,
        };
        (llvm!(LLVMIsUndef(pointer.raw())) == 0).then_some(pointer)
    }

    /// Attaches text to an argument. It stays with that if the optimiser removes others.
    pub fn set_argument_note(self, argument: usize, key: &str, note: &str) {
        let (context, start) = (self.context(), note.as_ptr().cast());
        let note = llvm!(LLVMCreateStringAttribute(
            context,
            key.as_ptr().cast(),
            key.len() as u32,
            start,
            note.len() as u32
        ));
        llvm!(LLVMAddCallSiteAttribute(self.raw(), argument as u32 + 1, note));
    }

    pub fn has_argument_note(self, key: &str) -> bool {
        let (start, length) = (key.as_ptr().cast(), key.len() as u32);
        let note = |index| llvm!(LLVMGetCallSiteStringAttribute(self.raw(), index, start, length));
        (1..=llvm!(LLVMGetNumArgOperands(self.raw()))).any(|index| !note(index).is_null())
    }

    pub fn take_argument_note(self, argument: usize, key: &str) -> Option<String> {
        let (index, start, mut length) = (argument as u32 + 1, key.as_ptr().cast(), 0);
        let note = llvm!(LLVMGetCallSiteStringAttribute(self.raw(), index, start, key.len() as u32));
        if note.is_null() {
            return None;
        }
        llvm!(LLVMRemoveCallSiteStringAttribute(self.raw(), index, start, key.len() as u32));
        Some(text(llvm!(LLVMGetStringAttributeValue(note, &mut length)), length as usize).into())
    }
}
