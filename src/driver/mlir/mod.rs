//! `.mlir` inputs. The MLIR stage turns each into LLVM IR in a temporary folder, and Clang goes on from there.
//! Device code and the instrumented module come from the stage alone.

mod support;
mod words;

pub use words::is_input;

use super::clang::{self, CommandLine, Linkage, Target};
use super::install::Install;
use super::plan::{Job, Plan};
use super::{Language, say};
use anyhow::{Context, Result, bail, ensure};
use std::ffi::OsString;
use std::io::Write;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::{fs, io};
use tempfile::TempDir;
use typeart_options::Options;
use words::{Words, beside, dependency_file};

/// The status of a program whose libraries the loader cannot find.
const NOT_LOADED: i32 = 127;

pub struct Stage {
    jobs: Vec<Job>,
    /// `None` if Clang has nothing to do.
    rest: Option<CommandLine>,
    /// Files that `-MD` asks for, which Clang does not write for LLVM IR.
    dependencies: Vec<(PathBuf, Vec<u8>)>,
    warnings: Vec<String>,
    _folder: TempDir,
}

/// What the stage is to make by itself, and the extension of its file.
fn own_product(words: &Words, line: &CommandLine, options: &Options) -> Option<(&'static str, &'static str)> {
    let output = words.output().unwrap_or_default();
    let is_named = |extension: &str| output.extension().is_some_and(|own| own == extension);
    let is_device = line.target() == Target::Device
        || words.has(&["--offload-device-only", "--cuda-device-only", "--genco"])
        || ["spv", "ptx", "cubin", "hsaco"].into_iter().any(is_named);
    match () {
        _ if options.emit.is_some() => Some(("mlir", "")),
        _ if !is_device || !line.generates_code() => None,
        _ if words.has(&["-S", "--assemble"]) || is_named("ptx") => Some(("device-assembly", "s")),
        _ => Some(("device-binary", "o")),
    }
}

impl Stage {
    pub fn new(line: &CommandLine, language: Language, options: &Options) -> Result<Self> {
        ensure!(line.has_mlir, "--typeart-emit=mlir needs a .mlir input");
        let program = Install::find()?.mlir();
        let version = clang::VERSION;
        ensure!(
            program.exists(),
            "this typeart was built without MLIR: install it (apt install libmlir-{version}-dev), then typeart again"
        );
        let folder = tempfile::Builder::new()
            .prefix("typeart-")
            .tempdir()
            .context("cannot make a temporary folder")?;
        let mut words = Words::read(line.clone().open_ended());
        let product = own_product(&words, line, options);
        let is_one = words.inputs.len() == 1 || words.output().is_none();
        ensure!(product.is_none() || is_one, "cannot specify -o when generating multiple output files");
        ensure!(
            product.is_none() || options.emit.is_some() || !words.has_other_inputs,
            "device code from MLIR is compiled by a command that has no other inputs"
        );

        let (mut warnings, architectures) = (Vec::new(), words.architectures(line));
        if let [first, _, ..] = &architectures[..] {
            warnings
                .push(format!("a gpu.module is compiled for one processor, here {}", first.escape_debug()));
        }
        let is_foreign = matches!(line.target(), Target::Foreign(_));
        let switches = [
            ("tracked", options.wrapper && !is_foreign && !line.is_freestanding()),
            ("x86-64", !is_foreign),
            ("debug", words.has_debug_info()),
            (product.map_or("nothing", |(name, _)| name), product.is_some() || !line.generates_code()),
        ];
        let mut settings: Vec<OsString> = switches.iter().filter(|it| it.1).map(|it| it.0.into()).collect();
        settings.extend(architectures.first().map(|name| format!("architecture={name}").into()));
        settings.push(clang::joined("scratch=", folder.path()));
        settings.extend(support::toolkits(line));

        let (mut jobs, mut dependencies) = (Vec::new(), Vec::new());
        for at in words.inputs.clone() {
            let input = words.all[at].clone();
            let output = match product {
                Some((_, "")) => words.output().unwrap_or("-".into()),
                Some((_, extension)) => words.output().unwrap_or_else(|| beside(&input, extension)),
                None => {
                    // Clang names its output after its input, and two inputs may have one name.
                    let own = folder.path().join(at.to_string());
                    fs::create_dir(&own).context("cannot make a temporary folder")?;
                    own.join(beside(&input, "ll"))
                }
            };
            if words.has(&["-MD", "-MMD"]) && line.generates_code() {
                dependencies.push(dependency_file(&words, &input));
            }
            words.all[at] = output.clone().into();
            let arguments = [vec![input, output.into()], settings.clone()].concat();
            jobs.push(Job::new(program.clone(), arguments));
        }
        let has_rest = product.is_none() && (line.generates_code() || words.has_other_inputs);
        if !line.generates_code() {
            words.inputs.iter().rev().for_each(|&at| drop(words.all.remove(at)));
        }
        // Flags for the preprocessor or a device have no use for LLVM IR, and its triple is Clang's to choose.
        words.all.push("-Qunused-arguments".into());
        if language != Language::Fortran {
            // `-Qunused-arguments` does not cover the `-x` that restores a language after the last input.
            words.all.extend(["-Wno-override-module", "-Wno-unused-command-line-argument"].map(Into::into));
        }
        if line.linkage().is_some() && !line.is_freestanding() {
            words.all.extend(support::as_needed(vec!["-lm".into()]));
        }
        let rest = has_rest.then(|| CommandLine::read(words.all, |_| None)).transpose()?;
        Ok(Self { jobs, rest, dependencies, warnings, _folder: folder })
    }

    /// The plan for the last job. The others stay here.
    pub fn prepare(&mut self, for_compiler: impl FnOnce(CommandLine) -> Result<Plan>) -> Result<Plan> {
        let mut plan = match self.rest.clone() {
            Some(line) => for_compiler(line)?,
            None => Plan { job: self.jobs.last().context("no MLIR input")?.clone(), warnings: Vec::new() },
        };
        plan.warnings.append(&mut self.warnings);
        Ok(plan)
    }

    /// Those that run before the plan's.
    pub fn earlier_jobs(&self) -> impl Iterator<Item = &Job> {
        self.jobs.iter().take(self.jobs.len() - usize::from(self.rest.is_none()))
    }

    /// Waits for each job, since the folder has to be removed afterwards. Returns the exit status.
    pub fn run(self, last: &Job) -> Result<i32> {
        let mut is_good = true;
        for mut job in self.jobs.clone() {
            job.variables = last.variables.clone();
            let output = job.held_back()?;
            if output.status.code() == Some(NOT_LOADED) {
                bail!("cannot load MLIR {0}: install it (apt install libmlir-{0})", clang::VERSION);
            }
            // A closed standard error must not stop a build.
            let _ = io::stderr().write_all(&output.stderr);
            io::stdout().write_all(&output.stdout).and_then(|()| io::stdout().flush())?;
            if let Some(signal) = output.status.signal() {
                let input = job.arguments[0].display();
                say(
                    "error",
                    format_args!("{input}: MLIR cannot compile this, and ended with signal {signal}"),
                );
            }
            is_good &= output.status.success();
        }
        for (path, rule) in self.dependencies.iter().filter(|_| is_good) {
            fs::write(path, rule).with_context(|| format!("cannot write {}", path.display()))?;
        }
        match self.rest.as_ref().filter(|_| is_good) {
            Some(line) => self.finish(line, last.clone()),
            None => Ok(i32::from(!is_good)),
        }
    }

    /// Runs Clang. Only now is it known what the lowered code calls.
    fn finish(&self, line: &CommandLine, mut job: Job) -> Result<i32> {
        let lowered = self.jobs.iter().filter(|_| line.linkage().is_some());
        let code: String = lowered.filter_map(|job| fs::read_to_string(&job.arguments[1]).ok()).collect();
        if line.linkage() == Some(Linkage::Dynamic) && line.target() == Target::Host {
            job.arguments.extend(support::link_flags(&code));
        }
        let status = job.status()?;
        if !status.success() && support::needs_gpu_runtime(&code) {
            say("note", support::GPU_ADVICE);
        }
        Ok(status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or(0)))
    }
}
