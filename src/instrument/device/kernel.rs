//! A kernel's name and parameters, from the debug information of the kernel or of its stub on the host.

use super::target::Target;
use crate::llvm::{Facts, Node, Value, dwarf};
use crate::source::describe::{Types, is_alias, underlying};
use crate::source::naming;
use std::iter::successors;
use typeart_layout::device::{InnerPointer, Kernel, Parameter, Properties, Property, Resource};
use typeart_layout::gpu::CLOSURE;
use typeart_layout::{MAX_NESTING, TypeRef};

/// How many pointers are listed for one parameter. The others go unchecked.
const MAX_POINTERS: usize = 512;

/// The vendors' names for handles, which are integers or pointers underneath.
const RESOURCES: &[(&str, Resource)] = &[
    ("cudaTextureObject_t", Resource::Texture),
    ("CUtexObject", Resource::Texture),
    ("hipTextureObject_t", Resource::Texture),
    ("cudaSurfaceObject_t", Resource::Surface),
    ("CUsurfObject", Resource::Surface),
    ("hipSurfaceObject_t", Resource::Surface),
];

/// The typedefs and qualifiers on the way to a type.
fn aliases(node: Option<Node>) -> impl Iterator<Item = Facts> {
    successors(node.map(Node::facts), |facts| facts.base.map(Node::facts)).take_while(is_alias)
}

pub fn resource(node: Option<Node>) -> Option<Resource> {
    let named = |alias: Facts| RESOURCES.iter().find(|(name, _)| *name == alias.name.get());
    aliases(node).find_map(named).map(|&(_, resource)| resource)
}

/// What a pointer to data or a reference points to. The inner `None` is `void`.
fn pointee(node: Option<Node>) -> Option<Option<Node>> {
    let facts = underlying(node)?.facts();
    let is_pointer = matches!(facts.tag, dwarf::POINTER | dwarf::REFERENCE | dwarf::RVALUE_REFERENCE);
    let is_code = || underlying(facts.base).is_some_and(|base| base.facts().tag == dwarf::SUBROUTINE);
    (is_pointer && resource(node).is_none() && !is_code()).then_some(facts.base)
}

/// The pointers inside a struct or an array that is passed by value. Unions are left out, since the member in
/// use is not known.
fn inner_pointers(node: Option<Node>, types: &mut Types, depth: u32) -> Vec<InnerPointer> {
    if let Some(pointee) = pointee(node) {
        return vec![InnerPointer { path: String::new(), offset: 0, pointee: types.layout(pointee).element }];
    }
    // A struct of size 0 holds no pointer, and may nest very many others.
    let may_hold_one = |facts: &Facts| depth < MAX_NESTING && facts.size_bits != 0;
    let Some(facts) = underlying(node).map(Node::facts).filter(may_hold_one) else {
        return Vec::new();
    };
    let inside = |step: &str, offset: u64, inner: &InnerPointer| InnerPointer {
        path: format!("{step}{}", inner.path),
        offset: offset + inner.offset,
        ..*inner
    };
    let mut all = Vec::new();
    match facts.tag {
        dwarf::ARRAY => {
            let (each, stride) =
                (inner_pointers(facts.base, types, depth + 1), types.layout(facts.base).size);
            let count = (facts.size_bits / 8).checked_div(stride).unwrap_or(0);
            for index in (0..count).take(MAX_POINTERS.checked_div(each.len()).unwrap_or(0)) {
                all.extend(each.iter().map(|inner| inside(&format!("[{index}]"), index * stride, inner)));
            }
        }
        dwarf::STRUCTURE | dwarf::CLASS => {
            for member in Node::items(facts.elements).into_iter().flatten().map(Node::facts) {
                let is_held = matches!(member.tag, dwarf::MEMBER | dwarf::INHERITANCE)
                    && !member.has(dwarf::STATIC_MEMBER | dwarf::VIRTUAL)
                    && !member.name.get().starts_with("_vptr$");
                if is_held && all.len() < MAX_POINTERS {
                    let name = member.name.get();
                    let step = if name.is_empty() { String::new() } else { format!(".{name}") };
                    let each = inner_pointers(member.base, types, depth + 1);
                    all.extend(each.iter().map(|inner| inside(&step, member.offset_bits / 8, inner)));
                }
            }
        }
        _ => {}
    }
    all.truncate(MAX_POINTERS);
    all
}

/// A lambda, or what nvcc puts in the place of one on the host.
pub(super) fn is_closure(facts: &Facts) -> bool {
    let name = facts.name.get();
    let is_wrapper =
        ["__nv_dl_wrapper_t<", "__nv_hdl_wrapper_t<"].iter().any(|start| name.starts_with(start));
    is_wrapper || (facts.tag == dwarf::CLASS && name.is_empty())
}

pub(super) fn parameter(name: String, node: Option<Node>, types: &mut Types) -> Parameter {
    let pointee = pointee(node);
    let own = pointee.unwrap_or(node);
    let mut properties = Properties::default();
    if underlying(node).is_some_and(|node| is_closure(&node.facts())) {
        properties.set(CLOSURE, Property::Flag);
    }
    Parameter {
        name,
        ty: types.layout(own).element,
        is_pointer: pointee.is_some(),
        is_const: aliases(own).any(|alias| alias.tag == dwarf::CONST),
        space: None,
        resource: resource(node),
        pointers: if pointee.is_some() { Vec::new() } else { inner_pointers(node, types, 0) },
        properties,
    }
}

/// `None` for a function without types in its debug information.
pub fn parameters(function: Value, types: &mut Types) -> Option<Vec<Parameter>> {
    let signature = function.signature()?;
    let variables: Vec<_> = function.local_variables().iter().map(|local| local.node.facts()).collect();
    let describe = |(index, &node): (usize, &Option<Node>)| {
        let variable = variables.iter().find(|variable| variable.argument as usize == index + 1);
        // A signature drops the parameter's own qualifiers.
        let node = variable.map_or(node, |variable| variable.base);
        parameter(variable.map(|variable| variable.name.get().into()).unwrap_or_default(), node, types)
    };
    Some(signature.get(1..)?.iter().enumerate().map(describe).collect())
}

pub(super) fn describe(function: Value, target: &Target, types: &mut Types) -> Kernel {
    let arguments: Vec<_> = function.parameters().collect();
    let untyped = |argument: &Value| Parameter {
        ty: TypeRef::BYTES,
        is_pointer: argument.ty().address_space().is_some(),
        ..parameter(argument.name().into(), None, types)
    };
    let mut untyped: Vec<_> = arguments.iter().map(untyped).collect();
    let mut parameters = parameters(function, types).unwrap_or_else(|| std::mem::take(&mut untyped));
    if parameters.len() == arguments.len() {
        for (index, (parameter, &argument)) in parameters.iter_mut().zip(&arguments).enumerate() {
            parameter.space = target.space_of(argument).filter(|_| parameter.is_pointer);
            if let Some(alignment) = function.parameter_alignment(index) {
                parameter.properties.set("alignment", Property::Number(alignment));
            }
        }
    }
    Kernel { parameters, ..named(function) }
}

/// A kernel with only its name and place.
pub fn named(function: Value) -> Kernel {
    let (symbol, facts) = (function.name(), function.subprogram().map(Node::facts));
    Kernel {
        name: (facts.as_ref().map(naming::qualified).or_else(|| naming::demangle(&symbol, false)))
            .unwrap_or_else(|| symbol.to_string()),
        symbol: symbol.into(),
        file: facts.map(|facts| facts.file.get().into()).unwrap_or_default(),
        line: facts.map_or(0, |facts| facts.line),
        ..Kernel::default()
    }
}
