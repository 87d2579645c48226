//! Memory spaces, which a module may name by number or by an attribute of some dialect.

use crate::ir::{self, Attribute, Op, Operations, Type};
use melior::ir::attribute::TypeAttribute;
use melior::ir::operation::OperationLike;
use melior::ir::r#type::FunctionType;
use melior::ir::{TypeLike, ValueLike};
use typeart_layout::Space;

/// Numbers are those of NVVM and ROCDL, which MLIR also uses for OpenCL's global and local memory.
const NAMES: &[(Space, &[&str])] = &[
    (Space::Global, &["1", "global", "CrossWorkgroup", "StorageBuffer"]),
    (Space::Shared, &["3", "workgroup", "shared", "Workgroup"]),
    (Space::Constant, &["4", "constant", "UniformConstant", "Uniform"]),
    (Space::Private, &["5", "private", "local", "Function", "Private"]),
    (Space::Generic, &["generic", "Generic"]),
];

/// `None` for the default space, and for one that is not known.
pub fn of(ty: Type) -> Option<Space> {
    // Such as `3 : i64` or `#gpu.address_space<workgroup>`.
    let text = ir::space_of(ty)?.to_string();
    let name = text.rsplit('<').next()?.split(['>', ' ']).next()?;
    NAMES.iter().find(|(_, names)| names.contains(&name)).map(|&(space, _)| space)
}

fn moved(ty: Type, space_for: &impl Fn(Type) -> Option<Attribute>) -> Type {
    let Ok(function) = FunctionType::try_from(ty) else {
        return if ir::is_memref(ty) { ir::in_space(ty, space_for(ty)) } else { ty };
    };
    let inputs = (0..function.input_count()).filter_map(|index| function.input(index).ok());
    let results = (0..function.result_count()).filter_map(|index| function.result(index).ok());
    let [inputs, results] = [inputs.collect::<Vec<_>>(), results.collect()]
        .map(|types| types.into_iter().map(|ty| moved(ty, space_for)).collect::<Vec<_>>());
    FunctionType::new(ir::context(), &inputs, &results).into()
}

/// Puts each memref in the module into the space that `space_for` gives for its type.
pub fn rewrite(module: Op, space_for: impl Fn(Type) -> Option<Attribute>) {
    for op in module.descendants() {
        let affected =
            op.values().into_iter().filter(|it| ir::is_memref(it.r#type()) || it.r#type().is_function());
        affected.for_each(|value| value.set_type(moved(value.r#type(), &space_for)));
        for name in ["function_type", "type"] {
            if let Some(ty) = op.attribute(name).ok().and_then(|ty| TypeAttribute::try_from(ty).ok()) {
                op.set(name, TypeAttribute::new(moved(ty.value(), &space_for)).into());
            }
        }
    }
}
