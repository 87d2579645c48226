//! The kernels and variables of a `gpu.module`, as its source has them.

use super::target::{Family, Target};
use crate::element::{Element, Types, static_count};
use crate::ir::{self, Op, Operations, Type, Value};
use crate::memory_space;
use crate::source::Source;
use crate::unit::{function_of, type_of_global};
use melior::ir::attribute::{IntegerAttribute, TypeAttribute};
use melior::ir::operation::OperationLike;
use melior::ir::r#type::FunctionType;
use melior::ir::{Location, TypeLike, ValueLike};
use typeart_layout::device::{Device, Kernel, Parameter, Properties, Property, Variable};
use typeart_layout::{Record, Space};

/// A function's block arguments: its parameters, its workgroup memory and its private memory.
pub fn arguments(function: Op) -> [Vec<Value>; 3] {
    let mut parameters = function.blocks().first().copied().map(ir::arguments).unwrap_or_default();
    let signature = function.attribute("function_type").and_then(TypeAttribute::try_from);
    let count = signature.and_then(|ty| FunctionType::try_from(ty.value())).map(|ty| ty.input_count());
    let mut shared = parameters.split_off(count.unwrap_or(usize::MAX).min(parameters.len()));
    let private = shared
        .split_off((number(function, "workgroup_attributions").unwrap_or(0) as usize).min(shared.len()));
    [parameters, shared, private]
}

fn number(op: Op, name: &str) -> Option<u64> {
    op.attribute(name).and_then(IntegerAttribute::try_from).ok()?.value().try_into().ok()
}

pub fn is_kernel(op: Op) -> bool {
    ["gpu.kernel", "nvvm.kernel", "rocdl.kernel"].iter().any(|mark| op.has_attribute(mark))
}

/// The only shape of block that the kernel may be launched with.
pub fn required_threads(kernel: Op) -> Option<[u64; 3]> {
    let from_abi = || {
        let text = kernel.attribute("spirv.entry_point_abi").ok()?.to_string();
        let (list, _) = text.split_once("workgroup_size = [")?.1.split_once(']')?;
        list.split(", ").map(|length| length.parse().ok()).collect::<Option<_>>()
    };
    let names = ["known_block_size", "gpu.known_block_size", "nvvm.reqntid", "rocdl.reqd_work_group_size"];
    let lengths: Vec<u64> = from_abi().or_else(|| names.iter().find_map(|name| kernel.numbers(name)))?;
    Some(std::array::from_fn(|axis| lengths.get(axis).copied().unwrap_or(1)))
}

struct Describer<'a> {
    source: &'a Source,
    types: Types,
    /// What a parameter without a memory space points into.
    default_space: Space,
}

impl Describer<'_> {
    fn parameter(&mut self, argument: Value) -> Parameter {
        let ty = argument.r#type();
        let is_pointer = ir::is_memref(ty) || ty.is_llvm_pointer_type();
        let element = self.types.element(if ir::is_memref(ty) { ir::element_of(ty) } else { ty });
        let mut properties = Properties::default();
        properties.set("declared_type", Property::Text(ty.to_string()));
        Parameter {
            name: self.source.name_of(argument),
            ty: element.unwrap_or(Element::untyped(1)).ty,
            is_pointer,
            is_const: false,
            space: is_pointer.then(|| memory_space::of(ty).unwrap_or(self.default_space)),
            resource: None,
            pointers: Vec::new(),
            properties,
        }
    }

    fn kernel(&mut self, op: Op) -> Kernel {
        let [parameters, ..] = arguments(op);
        let (position, required_threads) = (self.source.position(op.location()), required_threads(op));
        let most = op.numbers("nvvm.maxntid").or(required_threads.map(Vec::from));
        let most = most.map(|lengths| lengths.into_iter().fold(1, u64::saturating_mul));
        Kernel {
            name: op.symbol(),
            symbol: op.symbol(),
            file: position.file,
            line: position.line,
            parameters: parameters.into_iter().map(|argument| self.parameter(argument)).collect(),
            max_threads: most.or_else(|| number(op, "rocdl.max_flat_work_group_size")),
            required_threads,
            ..Kernel::default()
        }
    }

    fn variable(&mut self, name: String, function: String, at: Location, ty: Type, space: Space) -> Variable {
        let (position, element) = (self.source.position(at), self.types.element(ir::element_of(ty)));
        Variable {
            symbol: if function.is_empty() { name.clone() } else { format!("{function}.{name}") },
            name,
            file: position.file,
            line: position.line,
            function,
            ty: element.unwrap_or(Element::untyped(1)).ty,
            count: static_count(ty)
                .zip(element)
                .and_then(|(count, element)| count.checked_mul(element.count)),
            space: memory_space::of(ty).unwrap_or(space),
            resource: None,
            properties: Properties::default(),
        }
    }

    fn variables(&mut self, op: Op) -> Vec<Variable> {
        if let Some(ty) = type_of_global(op).filter(|_| op.is("memref.global")) {
            return vec![self.variable(op.symbol(), String::new(), op.location(), ty, Space::Global)];
        }
        let results = |space| op.values().into_iter().map(|value| (value, space)).collect();
        let (function, made): (_, Vec<_>) = match op.kind() {
            "gpu.func" => {
                let [_, shared, private] = arguments(op);
                let shared = shared.into_iter().map(|value| (value, Space::Shared));
                (
                    op.symbol(),
                    shared.chain(private.into_iter().map(|value| (value, Space::Private))).collect(),
                )
            }
            "memref.alloca" => (function_of(op), results(Space::Private)),
            "gpu.dynamic_shared_memory" => (function_of(op), results(Space::Shared)),
            "memref.alloc" if memory_space::of(op.values()[0].r#type()) == Some(Space::Shared) => {
                (function_of(op), results(Space::Shared))
            }
            _ => return Vec::new(),
        };
        let describe = |(value, space): (Value, Space)| {
            self.variable(
                self.source.name_of(value),
                function.clone(),
                value.location(),
                value.r#type(),
                space,
            )
        };
        made.into_iter().map(describe).collect()
    }
}

/// The encoded records: the types, and then the device.
pub fn records(module: Op, target: Option<Target>, source: &Source) -> Vec<u8> {
    let is_spirv = target.is_some_and(|target| target.family == Family::Spirv);
    let default_space = if is_spirv { Space::Global } else { Space::Generic };
    let mut describer = Describer { source, types: Types::default(), default_space };
    let device = Device {
        target: target.map_or("unknown", Target::name).into(),
        architecture: target.map(Target::chip).unwrap_or_default(),
        source: source.name.clone(),
        kernels: module
            .children()
            .into_iter()
            .filter(|&op| is_kernel(op))
            .map(|op| describer.kernel(op))
            .collect(),
        variables: module.descendants().into_iter().flat_map(|op| describer.variables(op)).collect(),
        tracking: None,
    };
    describer.types.records().chain([Record::Device(device).encode()]).flatten().collect()
}
