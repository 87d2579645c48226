//! Values: instructions, functions, globals and constants.

use super::handle::{Block, Module, Type, Value, c_string, text};
use super::{fault, shim};
use llvm_sys::core::*;
use llvm_sys::prelude::*;
use llvm_sys::{LLVMAttributeFunctionIndex, LLVMLinkage as Linkage, LLVMOpcode as Opcode, LLVMTailCallKind};
use std::borrow::Cow;
use std::iter::successors;
use std::ptr::NonNull;

macro_rules! classes {
    ($($method:ident $test:ident,)*) => {$(
        pub fn $method(self) -> bool {
            !llvm!($test(self.raw())).is_null()
        }
    )*};
}

pub(super) fn attribute_kind(name: &str) -> u32 {
    llvm!(LLVMGetEnumAttributeKindForName(name.as_ptr().cast(), name.len()))
}

/// Any value.
impl Value {
    pub(super) fn new(value: LLVMValueRef) -> Option<Self> {
        NonNull::new(value).map(Self)
    }

    pub(super) fn must(value: LLVMValueRef) -> Self {
        Self::new(value).expect("LLVM returns a value")
    }

    pub(super) fn raw(self) -> LLVMValueRef {
        self.0.as_ptr()
    }

    classes! {
        is_function LLVMIsAFunction,
        is_global LLVMIsAGlobalValue,
        is_global_variable LLVMIsAGlobalVariable,
        is_argument LLVMIsAArgument,
        is_constant LLVMIsAConstant,
        is_alloca LLVMIsAAllocaInst,
    }

    pub fn name(self) -> Cow<'static, str> {
        let mut length = 0;
        let start = llvm!(LLVMGetValueName2(self.raw(), &mut length));
        text(start, length)
    }

    /// Whether its name starts so. That takes no longer for a long name.
    pub fn is_named(self, prefix: &str) -> bool {
        let mut length = 0;
        let start = llvm!(LLVMGetValueName2(self.raw(), &mut length));
        length >= prefix.len()
            && llvm!(std::slice::from_raw_parts(start.cast::<u8>(), prefix.len())) == prefix.as_bytes()
    }

    pub fn function_of_parameter(self) -> Option<Self> {
        self.is_argument().then(|| Self::must(llvm!(LLVMGetParamParent(self.raw()))))
    }

    pub fn ty(self) -> Type {
        Type(llvm!(LLVMTypeOf(self.raw())))
    }

    /// `None` for what is not an instruction.
    pub fn opcode(self) -> Option<Opcode> {
        (!llvm!(LLVMIsAInstruction(self.raw())).is_null()).then(|| llvm!(shim::typeart_opcode(self.raw())))
    }

    pub fn is(self, opcode: Opcode) -> bool {
        self.opcode() == Some(opcode)
    }

    /// A call or an invoke.
    pub fn is_call(self) -> bool {
        matches!(self.opcode(), Some(Opcode::LLVMCall | Opcode::LLVMInvoke))
    }

    pub fn integer(self) -> Option<u64> {
        let fits = !llvm!(LLVMIsAConstantInt(self.raw())).is_null() && self.ty().integer_bits() <= Some(64);
        fits.then(|| llvm!(LLVMConstIntGetZExtValue(self.raw())))
    }

    /// One for each use, the latest first.
    pub fn users(self) -> impl Iterator<Item = Self> {
        let present = |each: LLVMUseRef| (!each.is_null()).then_some(each);
        successors(present(llvm!(LLVMGetFirstUse(self.raw()))), move |&each| {
            present(llvm!(LLVMGetNextUse(each)))
        })
        .map(|each| Self::must(llvm!(LLVMGetUser(each))))
    }

    pub fn replace_uses_with(self, other: Self) {
        llvm!(LLVMReplaceAllUsesWith(self.raw(), other.raw()));
    }

    pub(super) fn context(self) -> LLVMContextRef {
        llvm!(LLVMGetTypeContext(self.ty().0))
    }
}

/// Instructions; the operands also of constants.
impl Value {
    pub fn operand(self, index: usize) -> Self {
        assert!(index < self.operands().len(), "the operand exists");
        Self::must(llvm!(LLVMGetOperand(self.raw(), index as u32)))
    }

    pub fn operands(self) -> impl ExactSizeIterator<Item = Self> {
        fault::point();
        let count = llvm!(LLVMGetNumOperands(self.raw())) as u32;
        (0..count).map(move |index| Self::must(llvm!(LLVMGetOperand(self.raw(), index))))
    }

    pub fn block(self) -> Block {
        Block(llvm!(LLVMGetInstructionParent(self.raw())))
    }

    pub fn function(self) -> Self {
        Self::must(llvm!(LLVMGetBasicBlockParent(self.block().0)))
    }

    pub fn next(self) -> Option<Self> {
        Self::new(llvm!(LLVMGetNextInstruction(self.raw())))
    }

    pub fn previous(self) -> Option<Self> {
        Self::new(llvm!(LLVMGetPreviousInstruction(self.raw())))
    }

    /// The rest of the block.
    pub fn following(self) -> impl Iterator<Item = Self> {
        successors(self.next(), |instruction| instruction.next())
    }

    pub fn erase(self) {
        llvm!(LLVMInstructionEraseFromParent(self.raw()));
    }

    pub(super) fn metadata_kind(self, name: &str) -> u32 {
        llvm!(LLVMGetMDKindIDInContext(self.context(), name.as_ptr().cast(), name.len() as u32))
    }

    /// Whether leaving it out could be seen, even if nothing uses its result.
    pub fn has_effects(self) -> bool {
        llvm!(shim::typeart_has_effects(self.raw()))
    }

    /// Of a phi: its value when control comes from this block.
    pub fn incoming(self, from: Block) -> Option<Self> {
        let is_from = |&(index, _): &(u32, Self)| llvm!(LLVMGetIncomingBlock(self.raw(), index)) == from.0;
        (0..).zip(self.operands()).find(is_from).map(|(_, value)| value)
    }

    /// Of an alloca, whose operand is the number of these.
    pub fn allocated_type(self) -> Type {
        Type(llvm!(LLVMGetAllocatedType(self.raw())))
    }

    /// For a `getelementptr`, constant or not, that leads to a struct's field or by a constant number of bytes: the offset.
    pub fn field_offset(self) -> Option<u64> {
        let is_constant = !llvm!(LLVMIsAConstantExpr(self.raw())).is_null();
        let opcode = if is_constant { llvm!(LLVMGetConstOpcode(self.raw())) } else { self.opcode()? };
        let ty = (opcode == Opcode::LLVMGetElementPtr).then(|| self.element_type())?;
        let is_struct = ty.kind() == llvm_sys::LLVMTypeKind::LLVMStructTypeKind;
        match self.operands().skip(1).map(Self::integer).collect::<Option<Vec<_>>>()?[..] {
            [bytes] if ty.integer_bits() == Some(8) => Some(bytes),
            [0, field] if is_struct && !is_constant => {
                let layout = llvm!(llvm_sys::target::LLVMGetModuleDataLayout(self.function().module().raw()));
                Some(llvm!(llvm_sys::target::LLVMOffsetOfElement(layout, ty.0, field as u32)))
            }
            _ => None,
        }
    }

    /// Of a `getelementptr`.
    pub fn element_type(self) -> Type {
        Type(llvm!(LLVMGetGEPSourceElementType(self.raw())))
    }
}

/// Calls and invokes.
impl Value {
    /// The function that a direct call calls. `None` also for what is not a call.
    pub fn callee(self) -> Option<Self> {
        self.is_call().then(|| self.called_value()).filter(|callee| callee.is_function())
    }

    pub fn called_value(self) -> Self {
        Self::must(llvm!(LLVMGetCalledValue(self.raw())))
    }

    pub fn is_inline_assembly(self) -> bool {
        !llvm!(LLVMIsAInlineAsm(self.called_value().raw())).is_null()
    }

    /// Whether this is a direct call of a function whose name starts so.
    pub fn calls(self, prefix: &str) -> bool {
        self.callee().is_some_and(|callee| callee.is_named(prefix))
    }

    pub fn arguments(self) -> impl Iterator<Item = Self> {
        self.operands().take(llvm!(LLVMGetNumArgOperands(self.raw())) as usize)
    }

    pub fn may_capture(self, argument: usize) -> bool {
        llvm!(shim::typeart_may_capture(self.raw(), argument as u32))
    }

    /// Also of a function.
    pub fn may_unwind(self) -> bool {
        llvm!(shim::typeart_may_unwind(self.raw()))
    }

    pub fn only_reads_memory(self) -> bool {
        llvm!(shim::typeart_only_reads(self.raw()))
    }

    /// False also for what is not a call.
    pub fn is_tail_call(self) -> bool {
        self.is(Opcode::LLVMCall) && llvm!(LLVMIsTailCall(self.raw())) != 0
    }

    /// Nothing may come between such a call and the return.
    pub fn must_be_tail_call(self) -> bool {
        self.is_tail_call()
            && llvm!(LLVMGetTailCallKind(self.raw())) == LLVMTailCallKind::LLVMTailCallKindMustTail
    }

    /// Keeps the return address in the caller.
    pub fn forbid_tail_call(self) {
        llvm!(LLVMSetTailCallKind(self.raw(), LLVMTailCallKind::LLVMTailCallKindNoTail));
    }

    /// If the condition holds, the function returns the result of a copy of this call, in place of going on to it.
    pub fn tail_call_if(self, condition: Self) {
        llvm!(shim::typeart_tail_call_if(condition.raw(), self.raw()));
    }

    /// Tells `__builtin_object_size` that the callee returns a block of as many bytes as this argument says.
    pub fn set_size_argument(self, argument: u32) {
        const NO_FACTOR: u64 = u32::MAX as u64;
        let arguments = u64::from(argument) << 32 | NO_FACTOR;
        let attribute =
            llvm!(LLVMCreateEnumAttribute(self.context(), attribute_kind("allocsize"), arguments));
        llvm!(LLVMAddAttributeAtIndex(self.called_value().raw(), LLVMAttributeFunctionIndex, attribute));
    }

    pub fn argument_has(self, argument: usize, attribute: &str) -> bool {
        !llvm!(LLVMGetCallSiteEnumAttribute(self.raw(), argument as u32 + 1, attribute_kind(attribute)))
            .is_null()
    }

    /// Attaches text to a call. The optimiser does not merge calls with different notes.
    pub fn set_note(self, key: &str, note: &str) {
        let (key_start, start) = (key.as_ptr().cast(), note.as_ptr().cast());
        let note = llvm!(LLVMCreateStringAttribute(
            self.context(),
            key_start,
            key.len() as u32,
            start,
            note.len() as u32
        ));
        llvm!(LLVMAddCallSiteAttribute(self.raw(), LLVMAttributeFunctionIndex, note));
    }

    pub fn note(self, key: &str) -> Option<Cow<'static, str>> {
        let (index, mut length) = (LLVMAttributeFunctionIndex, 0);
        let note =
            llvm!(LLVMGetCallSiteStringAttribute(self.raw(), index, key.as_ptr().cast(), key.len() as u32));
        (!note.is_null())
            .then(|| text(llvm!(LLVMGetStringAttributeValue(note, &mut length)), length as usize))
    }
}

/// Functions and global variables.
impl Value {
    pub fn is_declaration(self) -> bool {
        llvm!(LLVMIsDeclaration(self.raw())) != 0
    }

    pub fn linkage(self) -> Linkage {
        llvm!(LLVMGetLinkage(self.raw()))
    }

    /// Whether no other object can name it.
    pub fn is_local(self) -> bool {
        matches!(self.linkage(), Linkage::LLVMInternalLinkage | Linkage::LLVMPrivateLinkage)
    }

    pub fn is_in_comdat(self) -> bool {
        !llvm!(llvm_sys::comdat::LLVMGetComdat(self.raw())).is_null()
    }

    pub fn has_section(self) -> bool {
        let section = llvm!(LLVMGetSection(self.raw()));
        !section.is_null() && llvm!(*section) != 0
    }

    pub fn set_section(self, name: &str) {
        llvm!(LLVMSetSection(self.raw(), c_string(name).as_ptr()));
    }

    pub fn value_type(self) -> Type {
        Type(llvm!(LLVMGlobalGetValueType(self.raw())))
    }

    pub fn module(self) -> Module {
        Module::new(llvm!(LLVMGetGlobalParent(self.raw())))
    }

    pub fn is_thread_local(self) -> bool {
        llvm!(LLVMIsThreadLocal(self.raw())) != 0
    }

    pub fn initializer(self) -> Option<Self> {
        Self::new(llvm!(LLVMGetInitializer(self.raw())))
    }

    /// It must have no uses.
    pub fn delete(self) {
        if self.is_function() {
            llvm!(LLVMDeleteFunction(self.raw()))
        } else {
            llvm!(LLVMDeleteGlobal(self.raw()))
        }
    }
}

/// Functions.
impl Value {
    pub fn blocks(self) -> impl Iterator<Item = Block> {
        let present = |block: LLVMBasicBlockRef| (!block.is_null()).then_some(Block(block));
        successors(present(llvm!(LLVMGetFirstBasicBlock(self.raw()))), move |block| {
            present(llvm!(LLVMGetNextBasicBlock(block.0)))
        })
    }

    pub fn instructions(self) -> impl Iterator<Item = Self> {
        self.blocks().flat_map(Block::instructions)
    }

    /// The calls that name this function, the latest first.
    pub fn direct_calls(self) -> impl Iterator<Item = Self> {
        self.users().filter(move |user| user.callee() == Some(self))
    }

    pub fn returns(self) -> impl Iterator<Item = Self> {
        self.instructions().filter(|exit| exit.is(Opcode::LLVMRet))
    }

    pub fn parameters(self) -> impl Iterator<Item = Self> {
        (0..llvm!(LLVMCountParams(self.raw())))
            .map(move |index| Self::must(llvm!(LLVMGetParam(self.raw(), index))))
    }

    /// Of a parameter: whether the function returns its result in the memory that this points to.
    pub fn holds_result(self) -> bool {
        let function = Self::must(llvm!(LLVMGetParamParent(self.raw())));
        function.parameters().next() == Some(self)
            && !llvm!(LLVMGetEnumAttributeAtIndex(function.raw(), 1, attribute_kind("sret"))).is_null()
    }

    pub fn has(self, attribute: &str) -> bool {
        !llvm!(LLVMGetEnumAttributeAtIndex(self.raw(), LLVMAttributeFunctionIndex, attribute_kind(attribute)))
            .is_null()
    }

    pub fn add(self, attribute: &str) {
        let attribute = llvm!(LLVMCreateEnumAttribute(self.context(), attribute_kind(attribute), 0));
        llvm!(LLVMAddAttributeAtIndex(self.raw(), LLVMAttributeFunctionIndex, attribute));
    }

    /// Says that the function writes none of the program's memory and captures no pointer, so that the optimiser
    /// may move the program's loads and stores past its calls.
    pub fn only_takes_notes(self) {
        llvm!(shim::typeart_only_takes_notes(self.raw()));
    }

    /// Keeps the optimiser from merging this call with one on another line, which would leave a report without a line.
    pub fn keep_apart(self) {
        let attribute = llvm!(LLVMCreateEnumAttribute(self.context(), attribute_kind("nomerge"), 0));
        llvm!(LLVMAddCallSiteAttribute(self.raw(), LLVMAttributeFunctionIndex, attribute));
    }

    /// The loader calls a resolver before thread-local storage is set up.
    pub fn resolves_ifunc(self) -> bool {
        self.users().any(|user| !llvm!(LLVMIsAGlobalIFunc(user.raw())).is_null())
    }

    pub fn has_personality(self) -> bool {
        llvm!(LLVMHasPersonalityFn(self.raw())) != 0
    }

    pub fn set_personality(self, personality: Self) {
        llvm!(LLVMSetPersonalityFn(self.raw(), personality.raw()));
    }

    /// Makes every exception leave through a `resume`, except from calls in tail position.
    pub fn unwind_through_resume(self, default_personality: Self) {
        llvm!(shim::typeart_unwind_through_resume(self.raw(), default_personality.raw()));
    }

    /// Puts calls into tail position where a jump to a shared return stood in the way.
    pub fn return_after_tail_calls(self) {
        llvm!(shim::typeart_return_after_tail_calls(self.raw()));
    }
}

impl Block {
    pub fn instructions(self) -> impl Iterator<Item = Value> {
        successors(Value::new(llvm!(LLVMGetFirstInstruction(self.0))), |instruction| instruction.next())
    }

    pub fn terminator(self) -> Value {
        Value::must(llvm!(LLVMGetBasicBlockTerminator(self.0)))
    }

    pub fn successors(self) -> impl Iterator<Item = Self> {
        let terminator = self.terminator().raw();
        (0..llvm!(LLVMGetNumSuccessors(terminator)))
            .map(move |index| Self(llvm!(LLVMGetSuccessor(terminator, index))))
    }

    pub fn has_one_predecessor(self) -> bool {
        Value::must(llvm!(LLVMBasicBlockAsValue(self.0))).users().take(2).count() == 1
    }

    /// The branch that leads here, if there is just one.
    pub fn only_entrance(self) -> Option<Value> {
        let first = Value::must(llvm!(LLVMBasicBlockAsValue(self.0))).users().next();
        first.filter(|branch| self.has_one_predecessor() && branch.opcode().is_some())
    }

    pub fn is_entry(self) -> bool {
        llvm!(LLVMGetPreviousBasicBlock(self.0)).is_null()
    }
}
