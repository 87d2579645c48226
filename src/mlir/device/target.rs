//! Which device a `gpu.module` is for.

use crate::failure::{Result, fail};
use crate::ir::{self, Attribute, Op, Operations};
use crate::source::Source;
use melior::ir::operation::OperationLike;

/// MLIR declares in a module only the capabilities that it uses.
const OPENCL: &str = "#spirv.target_env<#spirv.vce<v1.0, [Addresses, Kernel, Int8, Int16, Int64, Int64Atomics, \
    Float16, Float16Buffer, Float64, Vector16, Groups], []>, api=OpenCL, #spirv.resource_limits<>>";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Family {
    Nvvm,
    Rocdl,
    Spirv,
}

#[derive(Clone, Copy)]
pub struct Target {
    pub family: Family,
    pub attribute: Attribute,
}

impl Target {
    fn of(attribute: Attribute) -> Option<Self> {
        let family = match attribute.to_string().split('<').next()? {
            "#nvvm.target" => Family::Nvvm,
            "#rocdl.target" => Family::Rocdl,
            "#spirv.target_env" => Family::Spirv,
            _ => return None,
        };
        Some(Self { family, attribute })
    }

    /// `sm_80`, `gfx90a:xnack+` or `spirv64`.
    fn named(architecture: &str) -> Result<Self> {
        let mut parts = architecture.split(':');
        let chip =
            parts.next().filter(|chip| chip.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c)));
        let signed = |feature: &str| {
            let (name, sign) = feature.split_at_checked(feature.len().checked_sub(1)?)?;
            matches!(sign, "+" | "-").then(|| format!("{sign}{name}"))
        };
        let features =
            parts.map(signed).collect::<Option<Vec<_>>>().map(|all| ir::literal(all.join(",").as_bytes()));
        let (family, text) = match (chip.unwrap_or_default(), features) {
            ("spirv64" | "spirv", _) => (Family::Spirv, OPENCL.into()),
            (chip, _) if chip.starts_with("sm_") => {
                (Family::Nvvm, format!("#nvvm.target<chip = \"{chip}\">"))
            }
            (chip, Some(features)) if chip.starts_with("gfx") => {
                // Only the processors up to gfx9 have wavefronts of 64 by default.
                let flags = if chip.starts_with("gfx1") { ", flags = {no_wave64}" } else { "" };
                (Family::Rocdl, format!("#rocdl.target<chip = \"{chip}\", features = {features}{flags}>"))
            }
            _ => {
                let name = architecture.escape_debug();
                return Err(fail(format!(
                    "'{name}' names no processor: use --offload-arch=sm_NN, gfxNNN or spirv64"
                )));
            }
        };
        Ok(Self { family, attribute: ir::attribute(&text)? })
    }

    /// A processor on the command line wins. A mere kind of device leaves the details to the module.
    pub fn choose(module: Op, source: &Source, architecture: Option<&str>) -> Result<Option<Self>> {
        let around = [module].into_iter().chain(module.ancestors());
        let listed = module.list("targets");
        let written =
            listed.iter().copied().chain(around.filter_map(|op| op.attribute("spirv.target_env").ok()));
        let mut own = written.filter_map(Self::of);
        let Some(architecture) = architecture else {
            if listed.len() > 1 {
                source.warn(module, "only the first target is compiled for");
            }
            return Ok(own.next());
        };
        let wanted = match architecture {
            "nvptx64" => Some(Family::Nvvm),
            "amdgcn" => Some(Family::Rocdl),
            "spirv64" | "spirv" => Some(Family::Spirv),
            _ => None,
        };
        own.find(|own| Some(own.family) == wanted).map_or_else(|| Self::named(architecture), Ok).map(Some)
    }

    /// Empty for SPIR-V. MLIR does not print its default.
    pub fn chip(self) -> String {
        let text = self.attribute.to_string();
        let written = text.split_once("chip = \"").and_then(|(_, rest)| rest.split('"').next());
        let default = match self.family {
            Family::Nvvm => "sm_75",
            Family::Rocdl => "gfx900",
            Family::Spirv => "",
        };
        written.unwrap_or(default).into()
    }

    /// Whether it is SPIR-V for Vulkan, and not for OpenCL.
    pub fn is_shader(self) -> bool {
        let text = self.attribute.to_string();
        self.family == Family::Spirv && !text.split([' ', '[', ']', ',']).any(|word| word == "Kernel")
    }

    /// The first part of the triple.
    pub fn name(self) -> &'static str {
        match self.family {
            Family::Nvvm => "nvptx64",
            Family::Rocdl => "amdgcn",
            Family::Spirv if self.is_shader() => "spirv",
            Family::Spirv => "spirv64",
        }
    }
}
