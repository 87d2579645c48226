//! What the stage needs of MLIR beyond melior, and all of its `unsafe`.
//!
//! The context and the modules live until the process ends, so references to them are `'static`. An
//! operation still dies when it is erased or when passes run over it, and no caller keeps one across that.

use crate::failure::{Failed, Result, fail};
use melior::dialect::DialectRegistry;
use melior::ir::attribute::{ArrayAttribute, DenseI32ArrayAttribute, StringAttribute};
use melior::ir::operation::{OperationLike, OperationMutLike, OperationPrintingFlags, OperationRefMut};
use melior::ir::{AttributeLike, BlockLike, BlockRef, Module, OperationRef, RegionLike, TypeLike, ValueLike};
use melior::pass::PassManager;
use melior::{Context, utility};
use mlir_sys::*;
use std::ffi::CStr;
use std::iter::successors;

pub type Op = OperationRef<'static, 'static>;
pub type Block = BlockRef<'static, 'static>;
pub type Value = melior::ir::Value<'static, 'static>;
pub type Type = melior::ir::Type<'static>;
pub type Attribute = melior::ir::Attribute<'static>;

macro_rules! mlir {
    ($call:expr) => {
        // SAFETY: the handles are live, as the module's comment says, and of the kinds that the call takes.
        unsafe { $call }
    };
}

pub fn context() -> &'static Context {
    thread_local!(static CONTEXT: &'static Context = {
        let registry = DialectRegistry::new();
        utility::register_all_dialects(&registry);
        utility::register_all_passes();
        // A build runs many compilers at once.
        let context = Context::new_with_registry(&registry, false);
        utility::register_all_llvm_translations(&context);
        Box::leak(Box::new(context))
    });
    CONTEXT.with(|context| *context)
}

/// Of a string that the context owns.
pub fn bytes(text: MlirStringRef) -> &'static [u8] {
    if text.length == 0 { &[] } else { mlir!(std::slice::from_raw_parts(text.data.cast(), text.length)) }
}

fn string_ref(bytes: &[u8]) -> MlirStringRef {
    MlirStringRef { data: bytes.as_ptr().cast(), length: bytes.len() }
}

/// Text or bytecode. melior takes only UTF-8 without NUL.
pub fn parse(source: &[u8]) -> Result<Op> {
    let terminated = Box::leak([source, &[0]].concat().into_boxed_slice());
    let raw = mlir!(mlirModuleCreateParse(context().to_raw(), string_ref(&terminated[..source.len()])));
    Ok(Box::leak(Box::new(mlir!(Module::from_option_raw(raw)).ok_or(Failed)?)).as_operation())
}

pub fn attribute(text: &str) -> Result<Attribute> {
    Attribute::parse(context(), text).ok_or(Failed)
}

pub fn print(module: Op, with_locations: bool) -> Result<String> {
    let flags = OperationPrintingFlags::new().enable_debug_info(with_locations, false);
    module.to_string_with_flags(flags).map_err(|error| fail(format!("cannot print the module: {error}")))
}

pub fn run_passes(op: Op, passes: &str) -> Result<()> {
    let manager = PassManager::new(context());
    utility::parse_pass_pipeline(manager.as_operation_pass_manager(), &format!("{}({passes})", op.kind()))
        .map_err(|error| fail(format!("this MLIR lacks a pass: {error}")))?;
    let result = mlir!(mlirPassManagerRunOnOp(manager.to_raw(), op.to_raw()));
    if result.value != 0 { Ok(()) } else { Err(Failed) }
}

/// Whether the work succeeds. Its diagnostics are dropped.
pub fn quietly(work: impl FnOnce() -> Result<()>) -> bool {
    let handler = context().attach_diagnostic_handler(|_| true);
    let result = work();
    context().detach_diagnostic_handler(handler);
    result.is_ok()
}

pub fn operations(block: Block) -> Vec<Op> {
    successors(block.first_operation(), OperationLike::next_in_block).collect()
}

pub fn arguments(block: Block) -> Vec<Value> {
    (0..block.argument_count()).filter_map(|index| block.argument(index).ok()).map(Into::into).collect()
}

/// The argument must have no uses.
pub fn erase_argument(block: Block, index: usize) {
    mlir!(block.erase_argument(index));
}

pub fn locate_argument(argument: Value, location: melior::ir::Location) {
    assert!(argument.is_block_argument());
    mlir!(mlirBlockArgumentSetLocation(argument.to_raw(), location.to_raw()));
}

/// Each with the number of the operand.
pub fn users(value: Value) -> Vec<(Op, usize)> {
    let live = |operand: MlirOpOperand| (!operand.ptr.is_null()).then_some(operand);
    let first = live(mlir!(mlirValueGetFirstUse(value.to_raw())));
    let user = |operand| {
        mlir!((Op::from_raw(mlirOpOperandGetOwner(operand)), mlirOpOperandGetOperandNumber(operand) as usize))
    };
    successors(first, |&operand| live(mlir!(mlirOpOperandGetNextUse(operand)))).map(user).collect()
}

/// `None` for a block's argument.
pub fn definition(value: Value) -> Option<Op> {
    value.is_operation_result().then(|| mlir!(Op::from_raw(mlirOpResultGetOwner(value.to_raw()))))
}

pub fn replace_uses(old: Value, new: Value) {
    mlir!(mlirValueReplaceAllUsesOfWith(old.to_raw(), new.to_raw()));
}

pub trait Operations: Copy {
    fn kind(self) -> &'static str;
    fn is(self, kind: &str) -> bool {
        self.kind() == kind
    }
    /// Those of all its regions.
    fn blocks(self) -> Vec<Block>;
    fn children(self) -> Vec<Op> {
        self.blocks().into_iter().flat_map(operations).collect()
    }
    /// Each before those inside it.
    fn descendants(self) -> Vec<Op> {
        let (mut all, mut pending) = (Vec::new(), self.children());
        pending.reverse();
        while let Some(op) = pending.pop() {
            all.push(op);
            pending.extend(op.children().into_iter().rev());
        }
        all
    }
    /// From its parent outwards.
    fn ancestors(self) -> impl Iterator<Item = Op>;
    /// Its results, and the arguments of its blocks.
    fn values(self) -> Vec<Value>;
    /// Empty if it has none.
    fn symbol(self) -> String;
    /// The symbol that an attribute names.
    fn reference(self, name: &str) -> Option<&'static str>;
    /// The numbers of an `array<i32>` attribute.
    fn numbers(self, name: &str) -> Option<Vec<u64>>;
    /// The items of an array attribute.
    fn list(self, name: &str) -> Vec<Attribute>;
    fn editable(self) -> OperationRefMut<'static, 'static>;
    fn set(self, name: &str, value: Attribute) {
        self.editable().set_attribute(name, value);
    }
    /// A copy that is in no block.
    fn copy(self) -> Op;
    /// Moves the operation to the end of this one's first block.
    fn adopt(self, op: Op);
    fn erase(self);
    /// Puts the one block of `holder`, which may be itself, in its place, and erases both.
    fn replace_with_body(self, holder: Op);
    /// Erases it. Its uses go to the results of the other, in order.
    fn replace_with(self, other: Op) {
        self.values().into_iter().zip(other.values()).for_each(|(old, new)| replace_uses(old, new));
        self.erase();
    }
}

impl Operations for Op {
    fn kind(self) -> &'static str {
        str::from_utf8(bytes(self.name().as_string_ref().to_raw())).unwrap_or_default()
    }

    fn blocks(self) -> Vec<Block> {
        let blocks = |region: melior::ir::RegionRef<'static, 'static>| {
            successors(region.first_block(), BlockLike::next_in_region)
        };
        (0..self.region_count()).filter_map(|index| self.region(index).ok()).flat_map(blocks).collect()
    }

    fn ancestors(self) -> impl Iterator<Item = Op> {
        successors(self.parent_operation(), OperationLike::parent_operation)
    }

    fn values(self) -> Vec<Value> {
        self.results().map(Into::into).chain(self.blocks().into_iter().flat_map(arguments)).collect()
    }

    fn symbol(self) -> String {
        let name = self.attribute("sym_name").ok().and_then(|name| StringAttribute::try_from(name).ok());
        let name = name.map(|name| bytes(mlir!(mlirStringAttrGetValue(name.to_raw()))));
        String::from_utf8_lossy(name.unwrap_or_default()).into()
    }

    fn reference(self, name: &str) -> Option<&'static str> {
        let symbol = self.attribute(name).ok().filter(AttributeLike::is_flat_symbol_ref)?;
        str::from_utf8(bytes(mlir!(mlirFlatSymbolRefAttrGetValue(symbol.to_raw())))).ok()
    }

    fn numbers(self, name: &str) -> Option<Vec<u64>> {
        let array = DenseI32ArrayAttribute::try_from(self.attribute(name).ok()?).ok()?;
        (0..array.len()).map(|index| array.element(index).ok()?.try_into().ok()).collect()
    }

    fn list(self, name: &str) -> Vec<Attribute> {
        let array = self.attribute(name).ok().filter(AttributeLike::is_array).map(|array| array.to_raw());
        let item = |array, index| mlir!(Attribute::from_raw(mlirArrayAttrGetElement(array, index)));
        let items = |array| (0..mlir!(mlirArrayAttrGetNumElements(array))).map(move |at| item(array, at));
        array.into_iter().flat_map(items).collect()
    }

    fn editable(self) -> OperationRefMut<'static, 'static> {
        mlir!(OperationRefMut::from_raw(self.to_raw()))
    }

    fn copy(self) -> Op {
        mlir!(Op::from_raw(mlirOperationClone(self.to_raw())))
    }

    fn adopt(self, op: Op) {
        if op.block().is_some() {
            op.editable().remove_from_parent();
        }
        mlir!(mlirBlockAppendOwnedOperation(self.blocks()[0].to_raw(), op.to_raw()));
    }

    fn erase(self) {
        mlir!(mlirOperationDestroy(self.to_raw()));
    }

    fn replace_with_body(self, holder: Op) {
        let mut body = holder.children();
        let yielded = body.pop().map(|end| end.operands().collect::<Vec<_>>()).unwrap_or_default();
        body.iter().for_each(|op| op.editable().move_before(self));
        self.values().into_iter().zip(yielded).for_each(|(old, new)| replace_uses(old, new));
        if holder.to_raw().ptr != self.to_raw().ptr {
            holder.erase();
        }
        self.erase();
    }
}

pub fn array(items: &[Attribute]) -> Attribute {
    ArrayAttribute::new(context(), items).into()
}

/// Bytes as an MLIR string literal, which also serves as the name behind `@`.
pub fn literal(bytes: &[u8]) -> String {
    let escaped = bytes.iter().map(|&byte| match byte {
        _ if byte.is_ascii_alphanumeric() => char::from(byte).to_string(),
        _ => format!("\\{byte:02X}"),
    });
    format!("\"{}\"", escaped.collect::<String>())
}

/// Operations in MLIR's own syntax, for inserting into a module.
pub struct Snippet<'a> {
    /// The symbols that the code names, since the parser verifies it.
    pub declarations: &'a str,
    /// The code calls them `%in0`, `%in1` and so on.
    pub inputs: &'a [Value],
    pub code: &'a str,
}

impl Snippet<'_> {
    /// Returns the operations, which take the location of `origin`.
    pub fn insert(&self, before: Op, origin: Op) -> Result<Vec<Op>> {
        let Self { declarations, inputs, code } = self;
        let parameters = inputs.iter().enumerate().map(|(at, input)| format!("%in{at}: {}", input.r#type()));
        let parameters = parameters.collect::<Vec<_>>().join(", ");
        let text =
            format!("func.func @__typeart_snippet({parameters}) {{\n{code}\nreturn }}\n{declarations}");
        let holder = parse(text.as_bytes())?;
        let function = holder.children()[0];
        function.descendants().into_iter().for_each(|op| op.editable().set_location(origin.location()));
        function
            .values()
            .into_iter()
            .zip(*inputs)
            .for_each(|(stand_in, &input)| replace_uses(stand_in, input));
        let mut inserted = function.children();
        inserted.pop();
        inserted.iter().for_each(|op| op.editable().move_before(before));
        holder.children().into_iter().for_each(Op::erase);
        Ok(inserted)
    }
}

/// Adds the symbols that `text` defines to a module, and leaves out those that it has.
pub fn append(module: Op, text: &str) -> Result<()> {
    let known: Vec<_> =
        module.children().into_iter().map(Op::symbol).filter(|name| !name.is_empty()).collect();
    let holder = parse(text.as_bytes())?;
    holder.descendants().into_iter().for_each(|op| op.editable().set_location(module.location()));
    holder.children().into_iter().filter(|op| !known.contains(&op.symbol())).for_each(|op| module.adopt(op));
    Ok(())
}

/// The code in a `#gpu.object`.
pub fn object_code(object: Attribute) -> &'static [u8] {
    bytes(mlir!(mlirGPUObjectAttrGetObject(object.to_raw())))
}

pub fn object_with_code(object: Attribute, code: &[u8]) -> Attribute {
    let (old, none) = (object.to_raw(), MlirAttribute { ptr: std::ptr::null() });
    let (target, format) = mlir!((mlirGPUObjectAttrGetTarget(old), mlirGPUObjectAttrGetFormat(old)));
    mlir!(Attribute::from_raw(mlirGPUObjectAttrGet(
        context().to_raw(),
        target,
        format,
        string_ref(code),
        none
    )))
}

/// The same memref type, ranked or not, in another memory space.
pub fn in_space(memref: Type, space: Option<Attribute>) -> Type {
    let old = memref.to_raw();
    let space = space.map_or(MlirAttribute { ptr: std::ptr::null() }, |space| space.to_raw());
    let element = mlir!(mlirShapedTypeGetElementType(old));
    if !memref.is_mem_ref() {
        return mlir!(Type::from_raw(mlirUnrankedMemRefTypeGet(element, space)));
    }
    let shape = dimensions(memref);
    let (rank, layout) = (shape.len() as isize, mlir!(mlirMemRefTypeGetLayout(old)));
    mlir!(Type::from_raw(mlirMemRefTypeGet(element, rank, shape.as_ptr(), layout, space)))
}

pub fn is_memref(ty: Type) -> bool {
    ty.is_mem_ref() || ty.is_unranked_mem_ref()
}

/// `None` for the default space, and for what is no memref.
pub fn space_of(ty: Type) -> Option<Attribute> {
    let get = if ty.is_mem_ref() { mlirMemRefTypeGetMemorySpace } else { mlirUnrankedMemrefGetMemorySpace };
    is_memref(ty).then(|| mlir!(Attribute::from_option_raw(get(ty.to_raw()))))?
}

/// Of a ranked memref or a vector. A dynamic one is negative.
pub fn dimensions(shaped: Type) -> Vec<i64> {
    let raw = shaped.to_raw();
    let rank = if mlir!(mlirShapedTypeHasRank(raw)) { mlir!(mlirShapedTypeGetRank(raw)) } else { 0 };
    (0..rank as isize).map(|index| mlir!(mlirShapedTypeGetDimSize(raw, index))).collect()
}

/// Of a memref, a vector or a complex number.
pub fn element_of(ty: Type) -> Type {
    let get = if ty.is_complex() { mlirComplexTypeGetElementType } else { mlirShapedTypeGetElementType };
    mlir!(Type::from_raw(get(ty.to_raw())))
}

/// Of a ranked memref.
pub fn has_identity_layout(memref: Type) -> bool {
    mlir!(mlirAffineMapIsIdentity(mlirMemRefTypeGetAffineMap(memref.to_raw())))
}

/// The text of the LLVM IR for a module in the LLVM dialect.
pub fn translate(module: Op, file: &str) -> Result<Vec<u8>> {
    let translated = mlir!(mlirTranslateModuleToLLVMIR(module.to_raw(), LLVMContextCreate()));
    if translated.is_null() {
        return Err(Failed);
    }
    let name = string_ref(file.as_bytes());
    mlir!(LLVMSetSourceFileName(translated, name.data, name.length));
    Ok(mlir!(CStr::from_ptr(LLVMPrintModuleToString(translated))).to_bytes().into())
}
