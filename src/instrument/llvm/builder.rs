//! Inserting instructions.

use super::handle::{Block, Module, Type, Value, array};
use super::{fault, shim};
use llvm_sys::LLVMIntPredicate as Predicate;
use llvm_sys::core::*;
use llvm_sys::prelude::*;
use std::ffi::c_char;

const UNNAMED: *const c_char = c"".as_ptr();

pub struct Builder {
    pub(super) raw: LLVMBuilderRef,
    pub module: Module,
}

impl Drop for Builder {
    fn drop(&mut self) {
        llvm!(LLVMDisposeBuilder(self.raw));
    }
}

macro_rules! binary {
    ($($method:ident $build:ident,)*) => {$(
        pub fn $method(&self, left: Value, right: Value) -> Value {
            Value::must(llvm!($build(self.raw, left.raw(), right.raw(), UNNAMED)))
        }
    )*};
}

impl Builder {
    fn new(module: Module) -> Self {
        fault::point();
        Self { raw: llvm!(LLVMCreateBuilderInContext(module.context())), module }
    }

    /// New instructions take the source position of the given one.
    pub fn before(instruction: Value) -> Self {
        let builder = Self::new(instruction.function().module());
        llvm!(LLVMPositionBuilderBefore(builder.raw, instruction.raw()));
        builder.at_position_of(instruction)
    }

    /// Where the instruction's result is known: for an invoke, on its normal edge.
    pub fn after(instruction: Value) -> Self {
        Self::before(Self::point_after(instruction)).at_position_of(instruction)
    }

    /// The instruction that [`Self::after`] inserts before.
    pub fn point_after(instruction: Value) -> Value {
        Value::must(llvm!(shim::typeart_point_after(instruction.raw())))
    }

    fn at_position_of(self, instruction: Value) -> Self {
        llvm!(LLVMSetCurrentDebugLocation2(
            self.raw,
            llvm_sys::debuginfo::LLVMInstructionGetDebugLoc(instruction.raw())
        ));
        self
    }

    /// The first instruction of a function that is not a static alloca. All of those are moved before it.
    pub fn body_of(function: Value) -> Value {
        Value::must(llvm!(shim::typeart_point_after_allocas(function.raw())))
    }

    /// In the first block of a function that had none.
    pub fn starting(function: Value) -> Self {
        let builder = Self::new(function.module());
        let block = llvm!(LLVMAppendBasicBlockInContext(builder.module.context(), function.raw(), UNNAMED));
        llvm!(LLVMPositionBuilderAtEnd(builder.raw, block));
        builder
    }

    /// In a new block that runs, rarely, ahead of `before` if the condition holds.
    pub fn unlikely(condition: Value, before: Value) -> Self {
        Self::before(Value::must(llvm!(shim::typeart_branch_unlikely(condition.raw(), before.raw()))))
    }

    pub fn block(&self) -> Block {
        Block(llvm!(LLVMGetInsertBlock(self.raw)))
    }

    binary! {
        add LLVMBuildAdd,
        multiply LLVMBuildMul,
        or LLVMBuildOr,
        subtract LLVMBuildSub,
    }

    pub fn compare(&self, predicate: Predicate, left: Value, right: Value) -> Value {
        Value::must(llvm!(LLVMBuildICmp(self.raw, predicate, left.raw(), right.raw(), UNNAMED)))
    }

    pub fn select(&self, condition: Value, then: Value, otherwise: Value) -> Value {
        Value::must(llvm!(LLVMBuildSelect(self.raw, condition.raw(), then.raw(), otherwise.raw(), UNNAMED)))
    }

    pub fn phi(&self, incoming: [(Value, Block); 2]) -> Value {
        let phi = llvm!(LLVMBuildPhi(self.raw, incoming[0].0.ty().0, UNNAMED));
        for (value, block) in incoming {
            llvm!(LLVMAddIncoming(phi, &mut value.raw(), &mut { block.0 }, 1));
        }
        Value::must(phi)
    }

    /// An integer or a pointer as 64 bits, without a sign.
    pub fn word(&self, value: Value) -> Value {
        let word = self.module.int(64).0;
        Value::must(match value.ty().integer_bits() {
            Some(_) => llvm!(LLVMBuildIntCast2(self.raw, value.raw(), word, 0, UNNAMED)),
            None => llvm!(LLVMBuildPtrToInt(self.raw, value.raw(), word, UNNAMED)),
        })
    }

    /// An integer as 64 bits, with its sign.
    pub fn signed_word(&self, value: Value) -> Value {
        Value::must(llvm!(LLVMBuildIntCast2(self.raw, value.raw(), self.module.int(64).0, 1, UNNAMED)))
    }

    /// For a float or a vector of them. It looks at the bits, and so raises no floating-point exception.
    pub fn is_non_zero(&self, floats: Value) -> Value {
        let (scalar, count) = floats.ty().scalars();
        let bits = 8 * self.module.size_of(scalar);
        let ty = self.module.int((bits * count) as u32);
        let without_signs = (0..count).fold(0, |mask, at| mask | (u64::MAX >> (65 - bits)) << (at * bits));
        let integer = Value::must(llvm!(LLVMBuildBitCast(self.raw, floats.raw(), ty.0, UNNAMED)));
        let rest = Value::must(llvm!(LLVMBuildAnd(
            self.raw,
            integer.raw(),
            ty.constant(without_signs).raw(),
            UNNAMED
        )));
        self.compare(Predicate::LLVMIntNE, rest, ty.zero())
    }

    /// Some value, even if this one is uninitialised.
    pub fn freeze(&self, value: Value) -> Value {
        Value::must(llvm!(LLVMBuildFreeze(self.raw, value.raw(), UNNAMED)))
    }

    /// Two words as a vector, which one instruction can store.
    pub fn pair(&self, words: [Value; 2]) -> Value {
        let mut pair = llvm!(LLVMGetPoison(LLVMVectorType(self.module.int(64).0, 2)));
        for (index, word) in (0..).zip(words) {
            let (word, index) = (self.word(word).raw(), self.module.word(index).raw());
            pair = llvm!(LLVMBuildInsertElement(self.raw, pair, word, index, UNNAMED));
        }
        Value::must(pair)
    }

    pub fn field(&self, aggregate: Value, index: u32) -> Value {
        Value::must(llvm!(LLVMBuildExtractValue(self.raw, aggregate.raw(), index, UNNAMED)))
    }

    pub fn offset(&self, pointer: Value, bytes: u64) -> Value {
        let mut index = self.module.word(bytes).raw();
        Value::must(llvm!(LLVMBuildGEP2(
            self.raw,
            self.module.int(8).0,
            pointer.raw(),
            &mut index,
            1,
            UNNAMED
        )))
    }

    /// A static alloca, at the start of the current function.
    pub fn local(&self, ty: Type) -> Value {
        let entry = llvm!(LLVMGetEntryBasicBlock(LLVMGetBasicBlockParent(self.block().0)));
        let builder = Self::new(self.module);
        llvm!(LLVMPositionBuilderBefore(builder.raw, LLVMGetFirstInstruction(entry)));
        llvm!(LLVMSetCurrentDebugLocation2(builder.raw, std::ptr::null_mut()));
        Value::must(llvm!(LLVMBuildAlloca(builder.raw, ty.0, UNNAMED)))
    }

    fn unsanitized(&self, access: LLVMValueRef) -> Value {
        let (access, context) = (Value::must(access), self.module.context());
        let empty =
            llvm!(LLVMMetadataAsValue(context, LLVMMDNodeInContext2(context, std::ptr::null_mut(), 0)));
        llvm!(LLVMSetMetadata(access.raw(), access.metadata_kind("nosanitize"), empty));
        access
    }

    /// Sanitizers do not check these loads and stores.
    pub fn load(&self, ty: Type, pointer: Value) -> Value {
        self.unsanitized(llvm!(LLVMBuildLoad2(self.raw, ty.0, pointer.raw(), UNNAMED)))
    }

    pub fn load_volatile(&self, ty: Type, pointer: Value) -> Value {
        let load = self.load(ty, pointer);
        llvm!(LLVMSetVolatile(load.raw(), 1));
        load
    }

    pub fn store(&self, value: Value, pointer: Value) -> Value {
        self.unsanitized(llvm!(LLVMBuildStore(self.raw, value.raw(), pointer.raw())))
    }

    /// A store that stays, and stays in order.
    pub fn store_volatile(&self, value: Value, pointer: Value) {
        llvm!(LLVMSetVolatile(self.store(value, pointer).raw(), 1));
    }

    /// Calls a function by name, such as an intrinsic, and declares it if need be.
    pub fn call(&self, name: &str, result: Type, arguments: &[Value]) -> Value {
        fault::point();
        let ty = result.function(&arguments.iter().map(|argument| argument.ty()).collect::<Vec<_>>());
        let function = self.module.declare_function(name, ty);
        Value::must(llvm!(LLVMBuildCall2(
            self.raw,
            ty.0,
            function.raw(),
            array(arguments),
            arguments.len() as u32,
            UNNAMED
        )))
    }

    /// Calls a function of the module, by its own convention.
    pub fn call_function(&self, function: Value, arguments: &[Value]) -> Value {
        let (ty, count) = (function.value_type().0, arguments.len() as u32);
        let call = llvm!(LLVMBuildCall2(self.raw, ty, function.raw(), array(arguments), count, UNNAMED));
        llvm!(LLVMSetInstructionCallConv(call, function.calling_convention()));
        Value::must(call)
    }

    /// Into the address space of another pointer type.
    pub fn cast_pointer(&self, pointer: Value, ty: Type) -> Value {
        Value::must(llvm!(LLVMBuildPointerCast(self.raw, pointer.raw(), ty.0, UNNAMED)))
    }

    /// `llvm.assume(true) ["separate_storage"(a, b)]`.
    pub fn assume_separate(&self, a: Value, b: Value) {
        self.assume("separate_storage", &[a, b]);
    }

    pub fn finish(&self, result: Option<Value>) {
        llvm!(LLVMBuildRet(self.raw, result.map_or(std::ptr::null_mut(), Value::raw)));
    }
}
