//! The commands that stand for one nvcc command.
//!
//! nvcc runs with our wrapper as its host compiler, which instruments the host's code and links the runtime.
//! Before that, Clang either reads each source for what nvcc's output lacks, or compiles it in nvcc's place.

use super::command_line::{Argument, CommandLine};
use super::table::{Meaning, Product};
use super::{anchor, translate};
use crate::driver::clang::{self, joined};
use crate::driver::gpu::{cuda, jobs};
use crate::driver::install::{self, Install};
use crate::driver::plan::Job;
use crate::driver::{Language, launcher, search};
use anyhow::Result;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use typeart_options::{DeviceCompiler, DeviceMode, Options};

/// Clang has these warnings for the files that nvcc writes, or for flags that are meant for GCC. Under
/// `-Werror` they would cost a file its instrumentation.
const QUIET: &str = "-Xcompiler=-Wno-unused-function,-Wno-unneeded-internal-declaration,-Wno-gnu-line-marker,\
    -Wno-unknown-warning-option,-Wno-ignored-optimization-argument";

#[derive(Default)]
pub struct Steps {
    /// Each may fail, and what it prints is dropped.
    pub readings: Vec<Job>,
    /// Runs with its output held back. If it fails, `fallback` runs in place of the rest.
    pub attempt: Option<Job>,
    pub fallback: Option<Job>,
    /// The first that fails ends the command.
    pub jobs: Vec<Job>,
    /// nvcc's own list of its jobs.
    pub listing: Vec<String>,
    pub warnings: Vec<String>,
    /// Holds objects between two jobs.
    folder: Option<tempfile::TempDir>,
}

pub struct Planner<'a> {
    pub nvcc: PathBuf,
    pub line: &'a CommandLine,
    pub options: &'a Options,
}

type Edit<'a> = &'a dyn Fn(&Argument) -> Option<Vec<OsString>>;

fn without(meanings: &[Meaning]) -> impl Fn(&Argument) -> Option<Vec<OsString>> {
    |argument| meanings.contains(&argument.meaning).then(Vec::new)
}

/// Clang's code needs LLVM's OpenMP runtime, which also serves GCC's. With both in a program, every thread
/// would have the number 0.
fn with_llvm_openmp(argument: &Argument, options: &Options) -> Option<Vec<OsString>> {
    let names = argument.items();
    (argument.meaning == Meaning::Library && names.iter().any(|name| name == "gomp")).then_some(())?;
    let clang = clang::find(Language::Cxx, options).ok()?;
    let library = PathBuf::from(search::answer(&clang, "-print-file-name=libomp.so")?.trim_end());
    let folder = library.parent().filter(|_| library.is_absolute())?;
    let libraries = names.iter().map(|name| if name == "gomp" { "-lomp".into() } else { joined("-l", name) });
    Some([joined("-L", folder)].into_iter().chain(libraries).collect())
}

impl Planner<'_> {
    /// Ours go first, where no option that lacks its value can take them.
    fn job(&self, ours: Vec<OsString>, edit: Edit) -> Job {
        let (arguments, variables) = self.line.edited(edit);
        let mut job = Job::new(self.nvcc.clone(), [ours, arguments].concat());
        job.variables = variables;
        job
    }

    /// The user's own command, in which sources can still include our headers.
    fn plain(&self, install: &Install) -> Job {
        let mut job = self.job(Vec::new(), &without(&[]));
        if self.line.has(Meaning::Input) {
            job.arguments.splice(..0, ["-isystem".into(), install.include().into()]);
        }
        job
    }

    /// An MPI wrapper stays in its place behind ours. Any other host compiler gives way to Clang.
    fn hosted(&self, edit: Edit) -> Result<Job> {
        let named = self.line.last(Meaning::HostCompiler).map(|argument| argument.value.clone());
        let mpi =
            named.or_else(|| std::env::var_os("NVCC_CCBIN")).filter(|name| launcher::is_mpi_wrapper(name));
        let wrapper = install::bin()?.join(if mpi.is_some() { "typeart-mpicxx" } else { "typeart-clangxx" });
        let ours = vec!["-ccbin".into(), wrapper.into(), "-allow-unsupported-compiler".into()];
        let mut job = self.job(ours, &|argument| {
            let ours = without(&[Meaning::HostCompiler])(argument);
            ours.or_else(|| with_llvm_openmp(argument, self.options)).or_else(|| edit(argument))
        });
        if (self.line.has(Meaning::HostWords) || self.line.has(Meaning::Unknown))
            && !self.line.lacks_last_value()
        {
            job.arguments.push(QUIET.into());
        }
        job.variables.extend(mpi.map(|name| ("TYPEART_MPICXX".into(), name)));
        Ok(job)
    }

    /// Only Clang's device code can be tracked, and only a source that includes our header has a use for that.
    fn wants_clang(&self, install: &Install) -> Result<bool> {
        if (self.options.device_compiler, self.options.device) != (DeviceCompiler::Auto, DeviceMode::Track) {
            return Ok(self.options.device_compiler == DeviceCompiler::Clang);
        }
        let listing = jobs::listing(&self.hosted(&without(&[]))?, "--dryrun", "#$ ").unwrap_or_default();
        let mut job = self.clang_job(&listing, 1, install, &clang::find(Language::Cxx, self.options)?);
        let flags = ["--offload-device-only", "-w", "-M", "-MG"].map(OsString::from);
        job.arguments.extend(flags.into_iter().chain(translate::for_reading(self.line)));
        let asks = |source| {
            let headers = job.with([source]).output().map(|output| output.stdout).unwrap_or_default();
            String::from_utf8_lossy(&headers).contains("/typeart_device.h")
        };
        Ok(self.line.sources().into_iter().filter(|&source| source != "-").any(asks))
    }

    pub fn plan(&self) -> Result<Steps> {
        let only = |job| Ok(Steps { jobs: vec![job], ..Steps::default() });
        if !self.options.wrapper {
            return only(self.job(Vec::new(), &without(&[])));
        }
        let (install, line, product) = (Install::find()?, self.line, self.line.product());
        let wants_clang =
            product != Product::Other && !line.sources().is_empty() && self.wants_clang(&install)?;
        if product == Product::Other || (matches!(product, Product::Ptx | Product::Cubin) && !wants_clang) {
            return only(self.plain(&install));
        }
        let clang = clang::find(Language::Cxx, self.options)?;
        let (mut steps, mut whole, mut plain) =
            (Steps::default(), self.hosted(&without(&[]))?, self.plain(&install));
        if product == Product::Program && line.links_shared_libraries() {
            // Other objects in the link may be instrumented. CMake learns its links from a verbose one.
            let is_watched = line.has(Meaning::Verbose) || line.has(Meaning::DryRun);
            let anchor = match anchor::link_flags(&install, &clang) {
                Err(error) if is_watched => return Err(error),
                flags => flags.map(Vec::from).unwrap_or_default(),
            };
            if !line.lacks_last_value() {
                plain.arguments.extend(anchor.clone());
            }
            if is_watched && !line.lacks_last_value() {
                whole.arguments.extend(anchor);
            }
        }
        if line.has(Meaning::DryRun) {
            return only(whole);
        }
        if !line.sources().is_empty() || self.options.plan {
            steps.listing = jobs::listing(&whole, "--dryrun", "#$ ").unwrap_or_default();
        }
        if wants_clang && line.has(Meaning::Keep) {
            steps
                .warnings
                .push("nvcc makes the device code, since its intermediate files are to be kept".into());
        } else if wants_clang && steps.listing.is_empty() {
            // nvcc refuses the command, and will say why.
            return only(whole);
        } else if wants_clang {
            return self.with_clang(steps, &install, clang);
        }
        let reads_input =
            line.all().iter().any(|argument| argument.meaning == Meaning::Input && argument.value == "-");
        if self.options.gpu && !reads_input {
            steps.readings = self.readings(&steps.listing, &install, &clang);
        }
        steps.fallback = (self.options.fallback && !reads_input).then_some(plain);
        steps.attempt = Some(match line.has(Meaning::Run) {
            // The program's own failure must not count as the compiler's, so it is first built without being run.
            true => {
                let program = steps.folder.insert(tempfile::tempdir()?).path().join("trial");
                let mut trial =
                    self.hosted(&without(&[Meaning::Run, Meaning::RunArguments, Meaning::Output]))?;
                trial.arguments.extend(["-o".into(), program.into()]);
                steps.jobs.push(whole);
                trial
            }
            false => whole,
        });
        Ok(steps)
    }

    /// Clang, set up for the toolkit and the first `most` architectures of nvcc's listing.
    fn clang_job(&self, listing: &[String], most: usize, install: &Install, clang: &Path) -> Job {
        let mut job =
            Job::new(clang.into(), ["-x", "cuda", "-Wno-unknown-cuda-version"].map(Into::into).into());
        if let Some(toolkit) =
            listing.iter().find_map(|line| Path::new(line.strip_prefix("_HERE_=")?).parent())
        {
            job.arguments.push(cuda::flag(toolkit));
            job.variables.extend(cuda::search_path(toolkit));
        }
        job.arguments
            .extend(architectures(listing).iter().take(most).map(|name| joined("--offload-arch=sm_", name)));
        job.arguments.extend(
            clang::include_flags(install).into_iter().chain(clang::compile_flags(install, self.options)),
        );
        job
    }

    fn readings(&self, listing: &[String], install: &Install, clang: &Path) -> Vec<Job> {
        let mut job = self.clang_job(listing, 1, install, clang);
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
        job.arguments.extend(flags.map(OsString::from).into_iter().chain(translate::for_reading(self.line)));
        self.line
            .sources()
            .into_iter()
            .filter(|_| !listing.is_empty())
            .map(|source| job.with([source]))
            .collect()
    }

    /// nvcc gets the objects in place of their sources, and does what is left.
    fn with_clang(&self, mut steps: Steps, install: &Install, clang: PathBuf) -> Result<Steps> {
        let (line, product) = (self.line, self.line.product());
        let mut compile = self.clang_job(&steps.listing, usize::MAX, install, &clang);
        compile.arguments.extend(["-include".into(), install.include().join("typeart_nvcc.h").into()]);
        // CUDA 13 has Thrust and its kin in a folder of their own.
        let system =
            steps.listing.iter().filter_map(|line| shlex::split(line.strip_prefix("SYSTEM_INCLUDES=")?));
        compile.arguments.extend(system.flatten().map(OsString::from));
        compile.arguments.extend(translate::for_compiling(line)?);
        let (flags, extension): (&[_], _) = match product {
            Product::Ptx => (&["--offload-device-only", "-S"], "ptx"),
            Product::Cubin => (&["--offload-device-only", "-c"], "cubin"),
            _ => (&["-c"], "o"),
        };
        compile.arguments.extend(flags.iter().map(OsString::from));
        let is_final = !matches!(product, Product::Archive | Product::Program);
        let folder = steps.folder.insert(tempfile::tempdir()?).path().to_owned();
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
                false => folder.join(joined(
                    &format!("{}-", sources.iter().position(|own| *own == source).unwrap_or(0)),
                    name,
                )),
            }
        };
        steps.jobs = sources
            .iter()
            .map(|&source| compile.with([source, "-o".as_ref(), output(source).as_ref()]))
            .collect();
        let inputs = line.all().iter().filter(|argument| argument.meaning == Meaning::Input).count();
        if !is_final || inputs > sources.len() {
            steps.jobs.push(self.hosted(&|argument| match argument.meaning {
                Meaning::Language => Some(Vec::new()),
                Meaning::Input if sources.contains(&&*argument.value) => {
                    Some((!is_final).then(|| output(&argument.value).into()).into_iter().collect())
                }
                _ => None,
            })?);
        }
        steps.listing.clear();
        Ok(steps)
    }
}

/// Such as `80` and `90a`. Those of the machine code count; without any, those of the PTX.
fn architectures(listing: &[String]) -> Vec<String> {
    let commands = jobs::commands(listing);
    let of_program = |program| {
        let words = commands.iter().filter(|listed| listed.program() == program).flat_map(|listed| &listed.0);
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
