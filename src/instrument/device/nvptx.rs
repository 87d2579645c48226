//! NVPTX's annotations. LLVM turns the limits in `!nvvm.annotations` into attributes when it loads a module,
//! and leaves the rest there.

use super::limits::{numbers, shape};
use crate::llvm::{Module, Value};
use crate::source::describe::Types;
use typeart_layout::Space;
use typeart_layout::device::{Device, Kernel, Property, Resource};

const COUNTS: &[(&str, &str)] = &[
    ("nvvm.minctasm", "min_blocks"),
    ("nvvm.maxnreg", "max_registers"),
    ("nvvm.maxclusterrank", "max_cluster_rank"),
];
/// The annotations whose value is the index of a parameter.
const IMAGES: &[(&str, &str)] =
    &[("rdoimage", "read_only"), ("wroimage", "write_only"), ("rdwrimage", "read_write")];
const RESOURCES: &[(&str, Resource)] =
    &[("texture", Resource::Texture), ("surface", Resource::Surface), ("sampler", Resource::Sampler)];

/// `numbers` gives the value of an attribute.
pub fn read_limits(kernel: &mut Kernel, numbers: impl Fn(&str) -> Option<Vec<u64>>) {
    // The dimensions limit only their product.
    kernel.max_threads = numbers("nvvm.maxntid").map(|most| most.into_iter().fold(1, u64::saturating_mul));
    kernel.required_threads = numbers("nvvm.reqntid").as_deref().map(shape);
    for (attribute, name) in COUNTS {
        if let Some(&[count]) = numbers(attribute).as_deref() {
            kernel.properties.set(name, Property::Number(count));
        }
    }
    if let Some(dimensions) = numbers("nvvm.cluster_dim") {
        kernel.properties.set("cluster_dimensions", Property::Numbers(shape(&dimensions).into()));
    }
}

fn read_attributes(function: Value, kernel: &mut Kernel) {
    read_limits(kernel, |attribute| numbers(function, attribute));
    for (index, parameter) in kernel.parameters.iter_mut().enumerate() {
        if function.parameter_text(index, "nvvm.grid_constant").is_some() {
            parameter.properties.set("grid_constant", Property::Flag);
        }
    }
}

/// Left to itself, ptxas gives a twin so many registers that a large block cannot run it.
pub fn fit_any_block(twin: Value) {
    let limits = ["nvvm.maxntid", "nvvm.reqntid", "nvvm.maxnreg", "nvvm.minctasm"];
    if limits.iter().all(|limit| twin.attribute_text(limit).is_none()) {
        twin.set_attribute_text("nvvm.maxntid", "1024");
    }
}

fn annotate(device: &mut Device, symbol: &str, key: &str, value: u64) {
    let resource = RESOURCES.iter().find(|(name, _)| *name == key).map(|&(_, resource)| resource);
    if let Some(variable) = device.variables.iter_mut().find(|variable| variable.symbol == symbol) {
        variable.resource = resource.or(variable.resource);
        variable.space = if key == "managed" { Space::Managed } else { variable.space };
    }
    let kernel = device.kernels.iter_mut().find(|kernel| kernel.symbol == symbol);
    let Some(parameter) = kernel.and_then(|kernel| kernel.parameters.get_mut(value as usize)) else { return };
    parameter.resource = resource.or(parameter.resource);
    if let Some((_, access)) = IMAGES.iter().find(|(name, _)| *name == key) {
        parameter.resource = Some(Resource::Image);
        parameter.properties.set("access", Property::Text(access.to_string()));
    }
}

pub fn refine(module: Module, device: &mut Device, _: &mut Types) {
    for kernel in &mut device.kernels {
        module.function(&kernel.symbol).inspect(|&function| read_attributes(function, kernel));
    }
    for node in module.named_nodes("nvvm.annotations") {
        let operands = node.node_operands();
        let [Some(subject), pairs @ ..] = &operands[..] else { continue };
        for pair in pairs.chunks_exact(2) {
            if let (Some(key), Some(value)) =
                (pair[0].and_then(Value::node_text), pair[1].and_then(Value::integer))
            {
                annotate(device, &subject.name(), &key, value);
            }
        }
    }
}
