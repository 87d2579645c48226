//! SPIR-V's facts, which are those of OpenCL, and the embedding of records in its modules.

use super::builtin;
use super::limits::shape;
use crate::llvm::{Linkage, Module, Value};
use crate::source::describe::Types;
use crate::source::naming;
use typeart_layout::device::{Device, Kernel, Parameter, Properties, Property, Resource, Variable};
use typeart_layout::opencl::Number;
use typeart_layout::{Builtin, Kind, Space, Type, TypeRef};

/// By LLVM's numbers. 5 and 6 are Intel's parts of the global space.
const CLASSES: [(Space, &str); 8] = [
    (Space::Private, "Function"),
    (Space::Global, "CrossWorkgroup"),
    (Space::Constant, "UniformConstant"),
    (Space::Shared, "Workgroup"),
    (Space::Generic, "Generic"),
    (Space::Global, "DeviceOnlyINTEL"),
    (Space::Global, "HostOnlyINTEL"),
    (Space::Input, "Input"),
];

pub const SPACES: [(u32, Space); CLASSES.len()] = {
    let (mut spaces, mut number) = ([(0, Space::Private); _], 0);
    while number < spaces.len() {
        spaces[number] = (number as u32, CLASSES[number].0);
        number += 1;
    }
    spaces
};

const RESOURCES: &[(&str, Resource)] = &[
    ("spirv.Image", Resource::Image),
    ("spirv.SignedImage", Resource::Image),
    ("spirv.Sampler", Resource::Sampler),
    ("spirv.Pipe", Resource::Pipe),
];

/// Metadata with a text for each parameter, and the property that it becomes.
const TEXTS: &[(&str, &str)] = &[
    ("kernel_arg_type", "declared_type"),
    ("kernel_arg_base_type", "base_type"),
    ("kernel_arg_type_qual", "qualifiers"),
    ("kernel_arg_access_qual", "access"),
];

fn class_of(pointer: Value) -> Option<(Space, &'static str)> {
    CLASSES.get(pointer.ty().address_space()? as usize).copied()
}

fn set_class(properties: &mut Properties, pointer: Value) {
    class_of(pointer)
        .inspect(|(_, class)| properties.set("storage_class", Property::Text(class.to_string())));
}

fn operand(function: Value, attachment: &str, index: usize) -> Option<Value> {
    *function.attachment(attachment)?.get(index)?
}

/// A type by its name alone, for which bitcode without debug information has no more to offer.
fn named_type(name: &str, types: &mut Types) -> TypeRef {
    let (ty, described) = match Number::named(name) {
        _ if name == "void" => (TypeRef::BYTES, None),
        Some(number) => number.describe(),
        None => {
            let name = name.trim_start_matches("struct ").trim_start_matches("union ").into();
            let declared =
                Type { name, key: String::new(), kind: Kind::Declaration, size: 0, members: Vec::new() };
            (TypeRef::Named(declared.hash()), Some(declared))
        }
    };
    described.into_iter().for_each(|described| types.add_flat(described));
    ty
}

fn refine_parameter(
    function: Value,
    index: usize,
    argument: Value,
    parameter: &mut Parameter,
    types: &mut Types,
) {
    let text =
        |name| operand(function, name, index)?.node_text().filter(|text| !matches!(&**text, "" | "none"));
    for (attachment, name) in TEXTS {
        text(attachment).inspect(|text| parameter.properties.set(name, Property::Text(text.to_string())));
    }
    text("kernel_arg_name").inspect(|name| parameter.name = name.to_string());
    // A struct that is passed by value arrives as a pointer to private memory.
    let space = class_of(argument).map(|(space, _)| space).filter(|&space| space != Space::Private);
    (parameter.is_pointer, parameter.space) = (space.is_some(), space);
    if parameter.is_pointer {
        set_class(&mut parameter.properties, argument);
        parameter.is_const |= text("kernel_arg_type_qual").is_some_and(|words| words.contains("const"));
    }
    if let Some(name) = argument.ty().target_name() {
        let known = RESOURCES.iter().find(|(known, _)| *known == name);
        parameter.resource = Some(known.map_or(Resource::Opaque, |&(_, resource)| resource));
        parameter.properties.set("opaque_type", Property::Text(name.into()));
        let number = operand(function, "kernel_arg_addr_space", index).and_then(Value::integer);
        parameter.space =
            number.filter(|&it| it != 0).and_then(|it| CLASSES.get(it as usize)).map(|class| class.0);
    }
    // A pipe's type is that of its packets.
    let is_handle = parameter.resource.is_some_and(|resource| resource != Resource::Pipe);
    if let Some(name) = text("kernel_arg_base_type").filter(|_| is_handle || parameter.ty == TypeRef::BYTES) {
        parameter.ty = named_type(name.strip_suffix('*').unwrap_or(&name), types);
    }
}

/// The first operand is any value of the type, and the second says whether its integers have a sign.
fn vector_hint(function: Value) -> Option<String> {
    let (scalar, lanes) = operand(function, "vec_type_hint", 0)?.ty().scalars();
    let is_signed = operand(function, "vec_type_hint", 1)?.integer()? != 0;
    let sign = if is_signed { "" } else { "u" };
    let name = match (scalar.float_bits(), scalar.integer_bits()) {
        (Some(bits), _) => ["half", "float", "double"][bits.ilog2() as usize - 4].into(),
        (_, Some(bits @ 8..=64)) => {
            format!("{sign}{}", ["char", "short", "int", "long"][bits.ilog2() as usize - 3])
        }
        _ => return None,
    };
    Some(if lanes == 1 { name } else { format!("{name}{lanes}") })
}

fn refine_kernel(function: Value, kernel: &mut Kernel, types: &mut Types) {
    let sizes = |name| {
        let sizes = function.attachment(name)?.into_iter().map(|size| size?.integer());
        sizes.collect::<Option<Vec<_>>>().as_deref().map(shape)
    };
    kernel.required_threads = sizes("reqd_work_group_size");
    kernel.max_threads = kernel.required_threads.map(|shape| shape.into_iter().fold(1, u64::saturating_mul));
    if let Some(hint) = sizes("work_group_size_hint") {
        kernel.properties.set("work_group_size_hint", Property::Numbers(hint.into()));
    }
    if let Some(hint) = vector_hint(function) {
        kernel.properties.set("vec_type_hint", Property::Text(hint));
    }
    if kernel.parameters.len() == function.parameters().count() {
        for (index, (argument, parameter)) in function.parameters().zip(&mut kernel.parameters).enumerate() {
            refine_parameter(function, index, argument, parameter, types);
        }
    }
    let reached = builtin::Reached::from(function);
    for (name, all) in [("builtins", reached.builtins), ("imports", reached.imports)] {
        kernel.properties.set(name, Property::Texts(all.into_iter().collect()));
    }
}

/// LLVM's types tell neither the sign of an integer nor a union from a struct, so only floats are named.
fn without_debug_info(global: Value) -> Option<Variable> {
    let symbol = global.name();
    let is_own = !global.is_declaration()
        && global.described().is_none()
        && global.linkage() != Linkage::LLVMPrivateLinkage;
    let (space, _) = class_of(global).filter(|_| is_own && !symbol.starts_with("llvm."))?;
    let ty = match global.value_type().scalars().0.float_bits() {
        Some(16) => Builtin::Float16,
        Some(32) => Builtin::Float32,
        Some(64) => Builtin::Float64,
        _ => Builtin::Unknown,
    };
    // Clang calls a function's variable `function.variable`.
    let (function, name) = symbol.split_once('.').unwrap_or(("", &symbol));
    Some(Variable {
        name: naming::demangle(&symbol, false).unwrap_or_else(|| name.into()),
        symbol: symbol.to_string(),
        file: String::new(),
        line: 0,
        function: function.into(),
        ty: TypeRef::Builtin(ty),
        count: Some(global.module().size_of(global.value_type()) / ty.size()),
        space,
        resource: None,
        properties: Properties::default(),
    })
}

pub fn refine(module: Module, device: &mut Device, types: &mut Types) {
    for kernel in &mut device.kernels {
        module.function(&kernel.symbol).inspect(|&function| refine_kernel(function, kernel, types));
    }
    device.variables.extend(module.globals().filter_map(without_debug_info));
    device.variables.retain_mut(|variable| {
        let global = module.global(&variable.symbol).filter(|&global| builtin::name(global).is_none());
        global.inspect(|&global| set_class(&mut variable.properties, global)).is_some()
    });
}

/// The code generator turns each of these strings into an `OpSourceExtension`.
pub fn embed(module: Module, _: &Device, records: &[u8]) {
    for string in typeart_layout::spirv::strings(records) {
        module.add_named_text("opencl.used.extensions", &string);
    }
}
