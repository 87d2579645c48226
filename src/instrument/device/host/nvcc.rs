//! A unit that nvcc has translated for its host compiler. No pass sees its device code, so the description
//! is pieced together: types from the stubs and shadow variables, and from the files that lie beside the translated one the
//! limits, the names of parameters and the shared variables. If Clang has read the source too, its word counts.

use super::lowered::{self, Lowered};
use super::ptx;
use crate::calls::gpu::registration::calls_of;
use crate::device::{handover, variable};
use crate::llvm::{Module, Value};
use crate::source::describe::underlying;
use crate::source::marker::Markers;
use crate::source::unit::Unit;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use typeart_layout::device::{Device, Kernel, Variable};
use typeart_layout::{Space, Type};

/// Drops the names that nvcc has made up.
pub fn tidy(kernel: &mut Kernel) {
    let is_written = |part: &&str| !part.starts_with("_GLOBAL__N_");
    kernel.name = kernel.name.split("::").filter(is_written).collect::<Vec<_>>().join("::");
    let is_made_up = |name: &str| name.starts_with("__cuda_") || name.starts_with("__T");
    for parameter in kernel.parameters.iter_mut().filter(|parameter| is_made_up(&parameter.name)) {
        parameter.name.clear();
    }
}

/// Splits a name such as `tmpxft_00003f88_00000000-6_halo.compute_80` into the part that all the temporary
/// files of one nvcc share, and the source's stem. With `--keep` there is only the stem.
fn parts(name: &str) -> (&str, &str) {
    let name = name.rsplit_once(".compute_").map_or(name, |(name, _)| name);
    let numbered = name.split_once('-').filter(|_| name.starts_with("tmpxft_"));
    numbered.and_then(|(run, rest)| Some((run, rest.split_once('_')?.1))).unwrap_or(("", name))
}

/// The file `NAME.cudafe1.cpp` that nvcc hands to its host compiler.
pub struct Intermediate {
    folder: PathBuf,
    name: String,
}

impl Intermediate {
    pub fn of(module: Module) -> Option<Self> {
        let path = Path::new(".").join(&*module.source_file());
        let name = path.file_name()?.to_str()?.strip_suffix(".cudafe1.cpp")?.into();
        Some(Self { folder: path.parent()?.into(), name })
    }

    /// The texts of this source's other files whose names end so, one for each architecture.
    fn siblings(&self, ending: &str) -> impl Iterator<Item = String> {
        let is_own = |path: &PathBuf| {
            let name = path.file_name().and_then(|name| name.to_str()?.strip_suffix(ending));
            name.is_some_and(|name| parts(name) == parts(&self.name))
        };
        let entries = self.folder.read_dir().into_iter().flatten().flatten();
        let paths: BTreeSet<_> = entries.map(|entry| entry.path()).filter(is_own).collect();
        paths.into_iter().filter_map(|path| Some(String::from_utf8_lossy(&std::fs::read(path).ok()?).into()))
    }

    fn ptx(&self) -> Vec<ptx::Module> {
        let mut all: Vec<_> = self.siblings(".ptx").map(|text| ptx::read(&text)).collect();
        all.sort_by(|a, b| a.architecture.cmp(&b.architecture));
        all
    }

    pub fn describe(
        &self,
        module: Module,
        markers: &Markers,
        stubs: &[Kernel],
        unit: &mut Unit,
    ) -> (Vec<Device>, Vec<Type>) {
        let stem = parts(&self.name).1;
        let (read, types) = handover::collect(|source| Path::new(source).file_stem() == Some(stem.as_ref()));
        let read = read.into_iter().next().unwrap_or_default();
        if read.tracking.is_some() {
            let source = read.source.escape_debug();
            eprintln!(
                "typeart: warning: the kernels of {source} get no answers, since nvcc makes their code"
            );
        }
        let mut variables = shadows(module, markers, unit);
        let lowered =
            self.siblings(".cudafe1.gpu").next().map(|text| lowered::read(&text)).unwrap_or_default();
        let is_read = !read.source.is_empty();
        let shared = if is_read { &read.variables } else { &lowered.shared };
        variables.extend(shared.iter().filter(|variable| variable.space == Space::Shared).cloned());
        let source = if is_read { read.source.clone() } else { unit.record.source.clone() };
        let mut outputs = self.ptx();
        if outputs.is_empty() {
            outputs.push(ptx::Module::default());
        }
        let device = |output: ptx::Module| {
            let complete = |stub: &Kernel| {
                let mut kernel = with_names(stub, &lowered, &read.kernels);
                output.entries.get(&stub.symbol).inspect(|directives| ptx::apply(directives, &mut kernel));
                kernel
            };
            Device {
                target: "nvptx64".into(),
                kernels: stubs.iter().map(complete).collect(),
                architecture: output.architecture,
                source: source.clone(),
                variables: variables.clone(),
                tracking: None,
            }
        };
        (outputs.into_iter().map(device).collect(), types)
    }
}

/// Takes the names of a stub's parameters from the lowered kernel, or from Clang's. The two compilers mangle
/// a `static` kernel differently, so if no symbol matches, a unique name will do.
fn with_names(stub: &Kernel, lowered: &Lowered, read: &[Kernel]) -> Kernel {
    let mut namesakes = read.iter().filter(|each| each.name == stub.name);
    let by_clang = read.iter().find(|each| each.symbol == stub.symbol);
    let by_clang = by_clang.or_else(|| namesakes.next().filter(|_| namesakes.next().is_none()));
    let mut kernel = stub.clone();
    let names =
        lowered.parameter_names.get(&stub.symbol).filter(|names| names.len() == stub.parameters.len());
    kernel
        .parameters
        .iter_mut()
        .zip(names.into_iter().flatten())
        .for_each(|(it, name)| it.name = name.clone());
    tidy(&mut kernel);
    for (index, parameter) in kernel.parameters.iter_mut().enumerate() {
        parameter.space = parameter.is_pointer.then_some(Space::Generic);
        let by_clang = by_clang.filter(|by_clang| by_clang.parameters.len() == stub.parameters.len());
        if let Some(by_clang) = by_clang.map(|by_clang| &by_clang.parameters[index]) {
            (parameter.name, parameter.properties) = (by_clang.name.clone(), by_clang.properties.clone());
        }
    }
    kernel
}

/// The device variables, from their *shadows*: the host variables that nvcc registers for them. That of a
/// managed variable is a pointer to it.
fn shadows(module: Module, markers: &Markers, unit: &mut Unit) -> Vec<Variable> {
    let kinds = [("__cudaRegisterVar", false), ("__cudaRegisterManagedVar", true)];
    let calls = kinds
        .map(|(name, is_managed)| calls_of(module, name).into_iter().map(move |call| (call, is_managed)));
    let describe = |(call, is_managed): (Value, bool)| {
        let [_, shadow, _, name, _, _, constant] = *call.arguments().collect::<Vec<_>>().first_chunk()?;
        let mut facts = Some(markers.look_through(shadow))
            .filter(|shadow| shadow.is_global_variable())?
            .described()?
            .facts();
        let mut space = if constant.integer() == Some(0) { Space::Global } else { Space::Constant };
        if is_managed {
            (space, facts.base) = (Space::Managed, underlying(facts.base)?.facts().base);
        }
        variable::declared(&facts, name.c_text()?, space, &mut unit.types)
    };
    calls.into_iter().flatten().filter_map(describe).collect()
}
