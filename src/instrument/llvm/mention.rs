//! Ways to tie a note to a pointer that the optimiser neither acts on nor pays for.

use super::builder::Builder;
use super::handle::{Value, array, text};
use llvm_sys::LLVMTypeKind::LLVMArrayTypeKind;
use llvm_sys::core::*;

/// The bundle of an `llvm.assume` must have an attribute's name. No pass draws a conclusion from this one.
const BUNDLE: &str = "inreg";

impl Builder {
    /// An `llvm.assume` that says nothing about the pointer, and follows it with its offset. The optimiser drops that
    /// bundle if the pointer becomes a constant offset into a global. The second, which loses any offset, then stays.
    pub fn mention(&self, pointer: Value) -> Value {
        self.assume(&[(BUNDLE, &[pointer]), ("separate_storage", &[pointer, pointer.ty().zero()])])
    }

    /// `llvm.assume(true) [name(operands)...]`.
    pub(super) fn assume(&self, bundles: &[(&str, &[Value])]) -> Value {
        let ty = self.module.void().function(&[self.module.int(1)]);
        let (assume, mut truth) =
            (self.module.declare_function("llvm.assume", ty), self.module.int(1).constant(1).raw());
        let create = |&(name, operands): &(&str, &[Value])| {
            llvm!(LLVMCreateOperandBundle(
                name.as_ptr().cast(),
                name.len(),
                array(operands),
                operands.len() as u32
            ))
        };
        let mut bundles: Vec<_> = bundles.iter().map(create).collect();
        let (start, count) = (bundles.as_mut_ptr(), bundles.len() as u32);
        let call = llvm!(LLVMBuildCallWithOperandBundles(
            self.raw,
            ty.0,
            assume.raw(),
            &mut truth,
            1,
            start,
            count,
            c"".as_ptr()
        ));
        bundles.into_iter().for_each(|bundle| llvm!(LLVMDisposeOperandBundle(bundle)));
        Value::must(call)
    }
}

/// Calls and invokes.
impl Value {
    /// The pointer of a [`Builder::mention`], or the start of the global array that it leads into. `None` if the
    /// optimiser has dropped it. If it `may_lose_offset`, the start of any other memory will do too.
    pub fn mentioned(self, may_lose_offset: bool) -> Option<Self> {
        let is_array = |global: Self| global.value_type().kind() == LLVMArrayTypeKind;
        let pointer = match self.calls("llvm.assume").then(|| self.operands().collect::<Vec<_>>())?[..] {
            [_, pointer, _] | [_, pointer, _, _, _] => pointer,
            [_, whole, _, _] if may_lose_offset || (whole.is_global_variable() && is_array(whole)) => whole,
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
