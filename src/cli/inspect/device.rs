//! Kernels and device variables, as JSON and for a person to read.

use super::catalogue::Catalogue;
use super::json::Lazy;
use super::table::{name, write_rows};
use serde_json::{Value, json};
use std::collections::{HashMap, HashSet};
use std::hash::Hash;
use std::io::{self, Write};
use typeart_layout::Space;
use typeart_layout::device::{Device, Kernel, Parameter, Properties, Property, Resource, Variable};
use typeart_layout::finding::Plain;

/// A kernel or variable, with the architectures for which it is the same.
struct Listed<'a, T> {
    item: &'a T,
    device: &'a Device,
    architectures: Vec<&'a str>,
}

fn merged<'a, T: Eq + Hash>(catalogue: &'a Catalogue, items: fn(&Device) -> &[T]) -> Vec<Listed<'a, T>> {
    let (mut all, mut positions, mut noted) = (Vec::<Listed<T>>::new(), HashMap::new(), HashSet::new());
    for device in &catalogue.devices {
        for item in items(device) {
            let at = *positions.entry((&device.target, item)).or_insert_with(|| {
                all.push(Listed { item, device, architectures: Vec::new() });
                all.len() - 1
            });
            if !device.architecture.is_empty() && noted.insert((at, &device.architecture)) {
                all[at].architectures.push(&device.architecture);
            }
        }
    }
    all
}

fn all_kernels(catalogue: &Catalogue) -> Vec<Listed<'_, Kernel>> {
    merged(catalogue, |device| &device.kernels)
}

fn all_variables(catalogue: &Catalogue) -> Vec<Listed<'_, Variable>> {
    merged(catalogue, |device| &device.variables)
}

fn property(property: &Property) -> Value {
    match property {
        Property::Flag => json!(true),
        Property::Number(number) => json!(number),
        Property::Numbers(numbers) => json!(numbers),
        Property::Text(text) => json!(text),
        Property::Texts(texts) => json!(texts),
    }
}

fn with(mut object: Value, properties: &Properties) -> Value {
    for (name, value) in &properties.0 {
        if object.get(name).is_none() {
            object[name] = property(value);
        }
    }
    object
}

fn parameter<'a>(catalogue: &'a Catalogue, parameter: &'a Parameter) -> Lazy<'a> {
    let pointers = parameter.pointers.iter().map(
        |inner| json!({"path": inner.path, "offset": inner.offset, "type": catalogue.name(inner.pointee)}),
    );
    let object = json!({
        "name": parameter.name,
        "type": catalogue.name(parameter.ty),
        "type_id": catalogue.id(parameter.ty),
        "pointer": parameter.is_pointer,
        "const": parameter.is_const,
        "space": parameter.space.map(Space::name),
        "resource": parameter.resource.map(Resource::name),
        "pointers": [],
    });
    Lazy::from(with(object, &parameter.properties)).list("pointers", pointers)
}

pub fn kernels<'a>(catalogue: &'a Catalogue) -> impl Iterator<Item = Lazy<'a>> {
    let kernel = |Listed { item, device, architectures }: Listed<'a, Kernel>| {
        let object = json!({
            "name": item.name,
            "symbol": item.symbol,
            "target": device.target,
            "architectures": architectures,
            "file": item.file,
            "line": item.line,
            "max_threads": item.max_threads,
            "required_threads": item.required_threads,
            "parameters": [],
        });
        let parameters = item.parameters.iter().map(|each| parameter(catalogue, each));
        Lazy::from(with(object, &item.properties)).list("parameters", parameters)
    };
    all_kernels(catalogue).into_iter().map(kernel)
}

pub fn variables(catalogue: &Catalogue) -> impl Iterator<Item = Value> {
    let variable = |Listed { item, device, architectures }: Listed<Variable>| {
        let object = json!({
            "name": item.name,
            "symbol": item.symbol,
            "target": device.target,
            "architectures": architectures,
            "type": catalogue.name(item.ty),
            "type_id": catalogue.id(item.ty),
            "count": item.count,
            "space": item.space.name(),
            "resource": item.resource.map(Resource::name),
            "file": item.file,
            "line": item.line,
            "function": item.function,
        });
        with(object, &item.properties)
    };
    all_variables(catalogue).into_iter().map(variable)
}

fn remarks(properties: &Properties) -> impl Iterator<Item = String> {
    properties.0.iter().map(|(name, value)| match value {
        Property::Flag => name.clone(),
        _ => format!("{name}={}", property(value)),
    })
}

pub fn write(catalogue: &Catalogue, out: &mut impl Write) -> io::Result<()> {
    for Listed { item, device, architectures } in all_kernels(catalogue) {
        let limits = [
            item.max_threads.map(|most| format!("max_threads={most}")),
            item.required_threads.map(|shape| format!("required_threads={}", json!(shape))),
        ];
        let words: Vec<_> = ([&*device.target].into_iter().chain(architectures).map(String::from))
            .chain(limits.into_iter().flatten().chain(remarks(&item.properties)))
            .collect();
        writeln!(out, "kernel {}: {}", Plain(&item.name), Plain(&words.join(" ")))?;
        let row = |each: &Parameter| {
            let (constness, star) =
                (if each.is_const { "const " } else { "" }, if each.is_pointer { "*" } else { "" });
            let facts = each.space.map(Space::name).into_iter().chain(each.resource.map(Resource::name));
            [
                format!("  {}", each.name),
                format!("{constness}{}{star}", name(catalogue, each.ty)),
                facts.map(String::from).chain(remarks(&each.properties)).collect::<Vec<_>>().join(" "),
            ]
        };
        write_rows(["  parameter", "type", ""], item.parameters.iter().map(row), 0, out)?;
        writeln!(out)?;
    }
    let row = |Listed { item, .. }: &Listed<Variable>| {
        let count = item.count.map_or("?".into(), |count| count.to_string());
        let ty = format!("{count} x {}", name(catalogue, item.ty));
        [item.name.clone(), item.space.name().into(), ty, item.function.clone()]
    };
    let variables = all_variables(catalogue);
    write_rows(["device variable", "space", "type", "function"], variables.iter().map(row), 0, out)?;
    if variables.is_empty() { Ok(()) } else { writeln!(out) }
}
