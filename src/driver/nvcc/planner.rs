//! The plan for one nvcc command.
//!
//! By default nvcc makes the device code, and runs our wrapper as its host compiler, which instruments the
//! host's code and links the runtime. If that fails and the user's own command does not, Clang compiles the
//! sources whole. If that fails too, the user's command stands, and its objects tell a run that they were left out.
//!
//! With `--typeart-device-compiler=clang`, Clang compiles the CUDA sources whole and nvcc does what is left.

use super::command_line::{Argument, CommandLine};
use super::table::{Meaning, Product};
use super::{anchor, translate};
use crate::driver::compiler::Compiler;
use crate::driver::gpu::{cuda, listing};
use crate::driver::install::{self, Install};
use crate::driver::job::{self, Job};
use crate::driver::kind::Language;
use crate::driver::nvcc_host::{self, Replaced};
use crate::driver::plan::{Attempt, Fallback, Plan, Step};
use crate::driver::word::joined;
use crate::driver::{clang, compiler_names};
use anyhow::Result;
use std::cell::OnceCell;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use typeart_options::{DeviceCompiler, DeviceMode, Options};

pub struct Planner<'a> {
    nvcc: PathBuf,
    line: &'a CommandLine,
    options: &'a Options,
    replaced: OnceCell<Replaced>,
}

/// The words that replace an argument, or `None` to keep it.
type Edit<'a> = &'a dyn Fn(&Argument) -> Option<Vec<OsString>>;

fn without(meanings: &[Meaning]) -> impl Fn(&Argument) -> Option<Vec<OsString>> {
    |argument| meanings.contains(&argument.meaning).then(Vec::new)
}

/// Replaces `-lgomp` with `-lomp`. Clang's code needs LLVM's OpenMP runtime, which also serves GCC's code.
/// With both runtimes in a program, every thread would have the number 0.
fn with_llvm_openmp(argument: &Argument, options: &Options) -> Option<Vec<OsString>> {
    let names = argument.items();
    (argument.meaning == Meaning::Library && names.iter().any(|name| name == "gomp")).then_some(())?;
    let clang = clang::find(Language::Cxx, options).ok()?;
    let library = PathBuf::from(job::answer(&clang.program, "-print-file-name=libomp.so")?.trim_end());
    let folder = library.parent().filter(|_| library.is_absolute())?;
    let libraries = names.iter().map(|name| if name == "gomp" { "-lomp".into() } else { joined("-l", name) });
    Some([joined("-L", folder)].into_iter().chain(libraries).collect())
}

/// nvcc's intermediate files lack `__grid_constant__`, and the layout of a shared variable that is no scalar. Clang's
/// reading costs a third of a compile, so it is only for a source that seems to have either.
fn has_more_than_nvcc_tells(source: &OsStr) -> bool {
    const SCALARS: &[&str] = &["char", "short", "int", "long", "unsigned", "float", "double"];
    let text = std::fs::read(source).unwrap_or_default();
    String::from_utf8_lossy(&text).lines().any(|line| {
        let has_scalar = || line.split_whitespace().any(|word| SCALARS.contains(&word));
        line.contains("__grid_constant__")
            || line.contains("__shared__") && (!has_scalar() || line.contains("__int128"))
    })
}

impl<'a> Planner<'a> {
    pub fn new(nvcc: PathBuf, line: &'a CommandLine, options: &'a Options) -> Self {
        Self { nvcc, line, options, replaced: OnceCell::new() }
    }

    fn host_compiler(&self) -> Option<OsString> {
        let named = self.line.last(Meaning::HostCompiler).map(|argument| argument.value.clone());
        named.or_else(|| std::env::var_os("NVCC_CCBIN"))
    }

    fn replaced(&self) -> &Replaced {
        self.replaced.get_or_init(|| Replaced::ask(self.host_compiler().as_deref()))
    }

    /// nvcc with the user's arguments, edited. `ours` go first, where an option that lacks its value cannot
    /// take them.
    fn nvcc_job(&self, ours: Vec<OsString>, edit: Edit) -> Job {
        let (arguments, variables) = self.line.edited(edit);
        let mut job = Job::new(self.nvcc.clone(), [ours, arguments].concat());
        job.variables = variables;
        job
    }

    /// The user's own command, in which sources can still include our headers.
    fn plain(&self, install: &Install) -> Job {
        let mut job = self.nvcc_job(Vec::new(), &without(&[]));
        if self.line.has(Meaning::Input) {
            job.arguments.splice(..0, ["-isystem".into(), install.include().into()]);
        }
        job
    }

    /// nvcc with our wrapper as its host compiler. If `-ccbin` names an MPI wrapper, `typeart-mpicxx` runs
    /// that. Of any other `-ccbin`, Clang keeps what is [`Replaced`].
    fn instrumented(&self, edit: Edit) -> Result<Job> {
        let mpi = self.host_compiler().filter(|name| compiler_names::is_mpi_wrapper(name));
        let wrapper = install::bin()?.join(if mpi.is_some() { "typeart-mpicxx" } else { "typeart-clangxx" });
        let ours = vec!["-ccbin".into(), wrapper.into(), "-allow-unsupported-compiler".into()];
        let mut job = self.nvcc_job(ours, &|argument| {
            let ours = without(&[Meaning::HostCompiler])(argument);
            ours.or_else(|| with_llvm_openmp(argument, self.options)).or_else(|| edit(argument))
        });
        job.variables.extend(self.replaced().variables());
        job.variables.extend(mpi.map(|name| ("TYPEART_MPICXX".into(), name)));
        Ok(job)
    }

    /// Whether Clang is to make the device code. Only its code can be tracked, so under `auto` it does when
    /// tracking is on and a source includes `typeart_device.h`.
    fn wants_clang(&self, install: &Install) -> Result<bool> {
        if (self.options.device_compiler, self.options.device) != (DeviceCompiler::Auto, DeviceMode::Track) {
            return Ok(self.options.device_compiler == DeviceCompiler::Clang);
        }
        let dry_run = listing::of_nvcc(&self.instrumented(&without(&[]))?);
        let mut job = self.clang_job(&dry_run, 1, install, &clang::find(Language::Cxx, self.options)?);
        let flags = ["--offload-device-only", "-w", "-M", "-MG"].map(OsString::from);
        job.arguments.extend(flags.into_iter().chain(translate::for_parsing(self.line)));
        let includes_header = |source| {
            let headers = job.with([source]).ask().map(|output| output.stdout).unwrap_or_default();
            String::from_utf8_lossy(&headers).contains("/typeart_device.h")
        };
        Ok(self.line.sources().into_iter().filter(|&source| source != "-").any(includes_header))
    }

    /// A plan of one nvcc job.
    fn only(&self, job: Job) -> Plan {
        if self.line.sources().is_empty() {
            return Plan::exec(job);
        }
        Plan { steps: vec![Step::Run(job)], needs_handover: self.options.wrapper, ..Plan::default() }
    }

    pub fn plan(&self) -> Result<Plan> {
        if !self.options.wrapper {
            return Ok(self.only(self.nvcc_job(Vec::new(), &without(&[]))));
        }
        let (install, line, product) = (Install::find()?, self.line, self.line.product());
        let wants_clang =
            product != Product::Other && !line.sources().is_empty() && self.wants_clang(&install)?;
        if product == Product::Other || (matches!(product, Product::Ptx | Product::Cubin) && !wants_clang) {
            return Ok(self.only(self.plain(&install)));
        }
        let clang = clang::find(Language::Cxx, self.options)?;
        let (mut instrumented, mut plain) = (self.instrumented(&without(&[]))?, self.plain(&install));
        if product == Product::Program && line.links_shared_libraries() {
            // A plain link needs the runtime too, since other objects may be instrumented. And CMake copies
            // the libraries of a verbose link into its own links.
            let is_verbose = line.has(Meaning::Verbose) || line.has(Meaning::DryRun);
            let anchor = match anchor::link_flags(&install, &clang.program) {
                Err(error) if is_verbose => return Err(error),
                flags => flags.map(Vec::from).unwrap_or_default(),
            };
            if !line.lacks_last_value() && !anchor.is_empty() {
                plain.arguments.extend(anchor.iter().cloned().chain(anchor::keeping_flags()));
            }
            if is_verbose && !line.lacks_last_value() {
                instrumented.arguments.extend(anchor);
            }
        }
        if line.has(Meaning::DryRun) {
            return Ok(self.only(instrumented));
        }
        let needs_dry_run = !line.sources().is_empty() || self.options.plan;
        let dry_run = if needs_dry_run { listing::of_nvcc(&instrumented) } else { Vec::new() };
        let mut plan = Plan { needs_handover: true, ..Plan::default() };
        if wants_clang && line.has(Meaning::Keep) {
            plan.warnings
                .push("nvcc makes the device code, since its intermediate files are to be kept".into());
        } else if wants_clang && dry_run.is_empty() {
            // nvcc refuses the command, and will say why.
            return Ok(self.only(instrumented));
        } else if wants_clang {
            let scratch = plan.scratch.insert(tempfile::tempdir()?).path();
            let jobs = self.compile_with_clang(&dry_run, &install, &clang, scratch)?;
            plan.steps = jobs.into_iter().map(Step::Run).collect();
            return Ok(plan);
        }

        let reads_stdin =
            line.all().iter().any(|argument| argument.meaning == Meaning::Input && argument.value == "-");
        if self.options.gpu && !reads_stdin && !dry_run.is_empty() {
            plan.steps = self.describe_device_code(&dry_run, &install, &clang);
        }
        let scratch = plan.scratch.insert(tempfile::tempdir()?).path();
        let fallback = match (self.options.fallback, reads_stdin) {
            (false, _) => Fallback::Off,
            (true, true) => Fallback::Impossible,
            (true, false) => {
                // Clang's relocatable device code does not link with all that nvcc has made of other files.
                let is_relocatable = |flags: Vec<OsString>| flags.iter().any(|flag| flag == "-fgpu-rdc");
                let needs_nvcc = translate::for_compiling(line).is_ok_and(is_relocatable)
                    || line.sources().is_empty()
                    || dry_run.is_empty()
                    || line.has(Meaning::Keep)
                    || line.has(Meaning::Run);
                let may_use_clang = self.options.device_compiler == DeviceCompiler::Auto && !needs_nvcc;
                let jobs =
                    may_use_clang.then(|| self.compile_with_clang(&dry_run, &install, &clang, scratch));
                let header = install.include().join("typeart_left_out.h");
                plain.arguments.splice(..0, ["-include".into(), header.into()]);
                Fallback::Plain { plain, second_try: jobs.and_then(Result::ok).unwrap_or_default() }
            }
        };
        // Under `--run` the program's own failure must not count as the compiler's, so it is first only
        // built.
        let (mut job, real_run) = if line.has(Meaning::Run) {
            let program = scratch.join("trial");
            let trial =
                self.instrumented(&without(&[Meaning::Run, Meaning::RunArguments, Meaning::Output]))?;
            (trial.with(["-o".as_ref(), program.as_ref()]), Some(instrumented))
        } else {
            (instrumented, None)
        };
        job.remarks = listing::nvcc_remarks(&dry_run, self.options);
        let problem = "nvcc fails with Clang as its host compiler";
        plan.steps.push(Step::Attempt(Attempt { job, is_trial: real_run.is_some(), problem, fallback }));
        plan.steps.extend(real_run.map(Step::Run));
        Ok(plan)
    }

    /// Clang, set up for the toolkit and the first `most` architectures of nvcc's dry run.
    fn clang_job(&self, dry_run: &[String], most: usize, install: &Install, clang: &Compiler) -> Job {
        let flags = ["-x", "cuda", "-Wno-unknown-cuda-version"];
        let mut job = Job::new(clang.program.clone(), flags.map(Into::into).into());
        if let Some(toolkit) =
            dry_run.iter().find_map(|line| Path::new(line.strip_prefix("_HERE_=")?).parent())
        {
            job.arguments.push(cuda::flag(toolkit));
            job.variables.extend(cuda::search_path(toolkit));
        }
        job.arguments
            .extend(architectures(dry_run).iter().take(most).map(|name| joined("--offload-arch=sm_", name)));
        job.arguments.extend(clang::include_flags(install).into_iter().chain(clang::compile_flags(
            install,
            clang.version,
            self.options,
        )));
        job
    }

    /// For each source that needs it, a device compile whose only lasting result is what the pass writes to the
    /// handover file.
    fn describe_device_code(&self, dry_run: &[String], install: &Install, clang: &Compiler) -> Vec<Step> {
        let mut job = self.clang_job(dry_run, 1, install, clang);
        let flags = [
            "--offload-device-only",
            "-w",
            "-ferror-limit=1",
            "-fno-crash-diagnostics",
            "-emit-llvm",
            "-c",
            "-o",
            "-",
        ];
        job.arguments.extend(flags.map(OsString::from).into_iter().chain(translate::for_parsing(self.line)));
        let describe = |source| Step::Optional {
            job: listing::with_clang_remarks(job.with([source]), self.options),
            problem: "Clang cannot read the device code",
        };
        let is_needed =
            |source: &&OsStr| self.options.device == DeviceMode::Track || has_more_than_nvcc_tells(source);
        self.line.sources().into_iter().filter(is_needed).map(describe).collect()
    }

    /// Clang compiles each CUDA source. nvcc then gets the objects in place of the sources, if anything is
    /// left to do.
    fn compile_with_clang(
        &self,
        dry_run: &[String],
        install: &Install,
        clang: &Compiler,
        scratch: &Path,
    ) -> Result<Vec<Job>> {
        let (line, product) = (self.line, self.line.product());
        let mut compile = self.clang_job(dry_run, usize::MAX, install, clang);
        compile.arguments.extend(["-include".into(), install.include().join("typeart_nvcc.h").into()]);
        // CUDA 13 has Thrust and its kin in a folder of their own.
        let system = dry_run.iter().filter_map(|line| shlex::split(line.strip_prefix("SYSTEM_INCLUDES=")?));
        compile.arguments.extend(system.flatten().map(OsString::from));
        compile
            .arguments
            .extend(nvcc_host::in_clangs_terms(self.replaced(), &translate::for_compiling(line)?));
        let (flags, extension): (&[_], _) = match product {
            Product::Ptx => (&["--offload-device-only", "-S"], "ptx"),
            Product::Cubin => (&["--offload-device-only", "-c"], "cubin"),
            _ => (&["-c"], "o"),
        };
        compile.arguments.extend(flags.iter().map(OsString::from));
        let is_final = !matches!(product, Product::Archive | Product::Program);
        let sources = line.sources();
        let output = |source: &OsStr| {
            let name = joined(
                &Path::new(source).file_stem().unwrap_or_default().to_string_lossy(),
                format!(".{extension}"),
            );
            let given = |meaning| line.last(meaning).map(|argument| PathBuf::from(&argument.value));
            match is_final {
                true => given(Meaning::Output)
                    .unwrap_or_else(|| given(Meaning::OutputFolder).unwrap_or_default().join(name)),
                false => scratch.join(joined(
                    &format!("{}-", sources.iter().position(|own| *own == source).unwrap_or(0)),
                    name,
                )),
            }
        };
        let mut jobs: Vec<_> = sources
            .iter()
            .map(|&source| compile.with([source, "-o".as_ref(), output(source).as_ref()]))
            .map(|job| listing::with_clang_remarks(job, self.options))
            .collect();
        let inputs = line.all().iter().filter(|argument| argument.meaning == Meaning::Input).count();
        if !is_final || inputs > sources.len() {
            jobs.push(self.instrumented(&|argument| match argument.meaning {
                Meaning::Language => Some(Vec::new()),
                Meaning::Input if sources.contains(&&*argument.value) => {
                    Some((!is_final).then(|| output(&argument.value).into()).into_iter().collect())
                }
                _ => None,
            })?);
        }
        Ok(jobs)
    }
}

/// The architectures for which nvcc would make machine code, such as `80` and `90a`, or else those of its
/// PTX.
fn architectures(dry_run: &[String]) -> Vec<String> {
    let commands = listing::commands(dry_run);
    let of_program = |program| {
        let words =
            commands.iter().filter(|command| command.program() == program).flat_map(|command| &command.0);
        let names = words.filter_map(|word| {
            ["-arch=sm_", "-arch=compute_", "compute_"].iter().find_map(|start| word.strip_prefix(start))
        });
        names.map(String::from).collect::<std::collections::BTreeSet<_>>()
    };
    Some(of_program("ptxas"))
        .filter(|names| !names.is_empty())
        .unwrap_or_else(|| of_program("cicc"))
        .into_iter()
        .collect()
}
