//! `.mlir` inputs. The MLIR stage turns each into LLVM IR in a temporary folder, and Clang goes on from
//! there. Device code and the module of `--typeart-emit=mlir` come from the stage alone, with no Clang after
//! it.

mod arguments;
mod libraries;

use crate::driver::command_line::{CommandLine, Linkage, Target};
use crate::driver::install::Install;
use crate::driver::job::Job;
use crate::driver::kind::Language;
use crate::driver::plan::{Plan, Step};
use crate::driver::word::joined;
use anyhow::{Context, Result, ensure};
use arguments::{Arguments, default_output, dependency_file};
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use typeart_layout::llvm::FLANG_AND_MLIR as VERSION;
use typeart_layout::paths::PathFlags;
use typeart_options::Options;

/// An output that the stage makes without Clang.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Product {
    Mlir,
    DeviceAssembly,
    DeviceBinary,
}

impl Product {
    fn of(words: &Arguments, line: &CommandLine, options: &Options) -> Option<Self> {
        let output = words.output().unwrap_or_default();
        let is_named = |extension: &str| output.extension().is_some_and(|own| own == extension);
        let is_device = line.target() == Target::Device
            || words.has(&["--offload-device-only", "--cuda-device-only", "--genco"])
            || ["spv", "ptx", "cubin", "hsaco"].into_iter().any(is_named);
        match () {
            _ if options.emit.is_some() => Some(Self::Mlir),
            _ if !is_device || !line.generates_code() => None,
            _ if words.has(&["-S", "--assemble"]) || is_named("ptx") => Some(Self::DeviceAssembly),
            _ => Some(Self::DeviceBinary),
        }
    }
}

/// `plan_compiler` plans the command that is left when the inputs have become LLVM IR.
pub fn plan(
    line: &CommandLine,
    language: Language,
    options: &Options,
    plan_compiler: impl FnOnce(CommandLine) -> Result<Plan>,
) -> Result<Plan> {
    ensure!(line.has_mlir, "--typeart-emit=mlir needs a .mlir input");
    let program = Install::find()?.mlir();
    ensure!(
        program.exists(),
        "this typeart was built without MLIR: install it (apt install libmlir-{VERSION}-dev), then typeart again"
    );
    let scratch =
        tempfile::Builder::new().prefix("typeart-").tempdir().context("cannot make a temporary folder")?;
    let mut words = Arguments::read(line.clone().without_double_dash());
    let product = Product::of(&words, line, options);
    let outputs_differ = words.inputs.len() == 1 || words.output().is_none();
    ensure!(product.is_none() || outputs_differ, "cannot specify -o when generating multiple output files");
    ensure!(
        matches!(product, None | Some(Product::Mlir)) || !words.has_other_inputs,
        "device code from MLIR is compiled by a command that has no other inputs"
    );

    let architectures = words.architectures(line);
    let mut settings = switches(line, &words, product, options);
    settings.extend(architectures.first().map(|name| joined("architecture=", name)));
    settings.push(joined("scratch=", scratch.path()));
    settings.extend(libraries::toolkits(line));
    settings.push(joined("paths=", PathFlags::among(&words.all).0));

    let (mut jobs, mut outputs, mut dependency_files) = (Vec::new(), Vec::new(), Vec::new());
    for at in words.inputs.clone() {
        let (input, output) = (words.all[at].clone(), output(&words, at, product, scratch.path())?);
        // Clang writes no dependency file for LLVM IR.
        if words.has(&["-MD", "-MMD"]) && line.generates_code() {
            let (path, contents) = dependency_file(&words, &input);
            dependency_files.push(Step::Write { path, contents });
        }
        words.all[at] = output.clone().into();
        jobs.push(Job::new(program.clone(), [vec![input, output.clone().into()], settings.clone()].concat()));
        outputs.push(output);
    }

    let mut plan = Plan::default();
    if product.is_none() && (line.generates_code() || words.has_other_inputs) {
        let rest = for_compiler(words, line, language)?;
        plan = plan_compiler(rest.clone())?;
        plan.steps = plan.steps.into_iter().map(|step| after_lowering(step, &rest, &outputs)).collect();
    }
    let cannot_load = format!("cannot load MLIR {VERSION}: install it (apt install libmlir-{VERSION})");
    plan.steps.splice(..0, [Step::Lower { jobs, cannot_load }].into_iter().chain(dependency_files));
    if let [first, _, ..] = &architectures[..] {
        plan.warnings
            .push(format!("a gpu.module is compiled for one processor, here {}", first.escape_debug()));
    }
    Ok(Plan { scratch: Some(scratch), ..plan })
}

/// The stage's settings that have no value. It reads them in src/mlir/request.rs.
fn switches(
    line: &CommandLine,
    words: &Arguments,
    product: Option<Product>,
    options: &Options,
) -> Vec<OsString> {
    let is_foreign = matches!(line.target(), Target::Foreign(_));
    let switches = [
        ("tracked", options.wrapper && !is_foreign && !line.is_freestanding()),
        ("x86-64", !is_foreign),
        ("debug", words.has_debug_info()),
        ("mlir", product == Some(Product::Mlir)),
        ("device-assembly", product == Some(Product::DeviceAssembly)),
        ("device-binary", product == Some(Product::DeviceBinary)),
        ("nothing", product.is_none() && !line.generates_code()),
    ];
    switches.into_iter().filter(|&(_, is_on)| is_on).map(|(name, _)| name.into()).collect()
}

/// The file that the stage writes for the input at position `at`.
fn output(words: &Arguments, at: usize, product: Option<Product>, scratch: &Path) -> Result<PathBuf> {
    let input = &words.all[at];
    let default = match product {
        Some(Product::Mlir) => "-".into(),
        Some(Product::DeviceAssembly) => default_output(input, "s"),
        Some(Product::DeviceBinary) => default_output(input, "o"),
        None => {
            // Clang names its output after its input, so the name must stay. Two inputs may have one name.
            let folder = scratch.join(at.to_string());
            fs::create_dir(&folder).context("cannot make a temporary folder")?;
            return Ok(folder.join(default_output(input, "ll")));
        }
    };
    Ok(words.output().unwrap_or(default))
}

/// The command for Clang or Flang. In `words` the inputs are LLVM IR already.
fn for_compiler(mut words: Arguments, line: &CommandLine, language: Language) -> Result<CommandLine> {
    if !line.generates_code() {
        words.inputs.iter().rev().for_each(|&at| drop(words.all.remove(at)));
    }
    // Flags for the preprocessor or a device are unused with LLVM IR.
    words.all.push("-Qunused-arguments".into());
    if language != Language::Fortran {
        // Clang's triple replaces the module's. And `-Qunused-arguments` does not cover the `-x` that
        // restores a language after the last input.
        words.all.extend(["-Wno-override-module", "-Wno-unused-command-line-argument"].map(Into::into));
    }
    if line.linkage().is_some() && !line.is_freestanding() {
        words.all.extend(libraries::as_needed(vec!["-lm".into()]));
    }
    CommandLine::read(words.all, |_| None)
}

/// The compiler cannot take the process over, since the temporary folder must be removed after it. And which
/// libraries a link needs is known only from the `lowered` files.
fn after_lowering(step: Step, line: &CommandLine, lowered: &[PathBuf]) -> Step {
    let Step::Exec(job) = step else { return step };
    let Some(linkage) = line.linkage() else { return Step::Run(job) };
    let (lowered, is_dynamic) =
        (lowered.to_vec(), linkage == Linkage::Dynamic && line.target() == Target::Host);
    Step::RunLate { job, complete: Box::new(move || libraries::for_link(&lowered, is_dynamic)) }
}
