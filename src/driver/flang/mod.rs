//! `typeart-flang`. Flang's command line is Clang's in all that matters here.

mod mpi_files;

use crate::driver::clang::{self, VERSION};
use crate::driver::command_line::CommandLine;
use crate::driver::install::Install;
use crate::driver::job::Job;
use crate::driver::plan::Plan;
use crate::driver::response_file::{self, Expansion};
use crate::driver::search;
use anyhow::{Context, Result, ensure};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use typeart_layout::abi::DEBUG_INFO;
use typeart_layout::paths::{self, PathFlags};
use typeart_options::Options;

/// The prefixes of gfortran's flags that MPI wrappers add and Flang refuses, which are dropped. Flang allows
/// by default what the first two allow, and has no counterpart of the others. The pass applies the prefix maps to sites.
const GFORTRAN_FLAGS: &[&str] = &[
    "-fallow-argument-mismatch",
    "-fallow-invalid-boz",
    "-fcf-protection",
    "-fdebug-prefix-map=",
    "-fexceptions",
    "-ffile-prefix-map=",
    "-fstack-clash-protection",
    "-fstack-protector",
];

pub fn find(options: &Options) -> Result<PathBuf> {
    let fix = format!("install it (apt install flang-{VERSION}), or name it with --typeart-flang=PATH");
    if let Some(name) = &options.flang {
        let missing = || format!("cannot find the compiler '{}': correct TYPEART_FLANG", name.display());
        if let Some(flang) = search::chosen(name).ok().with_context(missing)? {
            ensure!(
                !options.wrapper || is_supported(&flang),
                "{} is not Flang {VERSION}: {fix}",
                flang.display()
            );
            return Ok(flang);
        }
    }
    let names = [format!("flang-{VERSION}"), "flang".into(), format!("/usr/lib/llvm-{VERSION}/bin/flang")];
    let found = names.iter().flat_map(search::programs).find(|flang| is_supported(flang));
    found.with_context(|| format!("cannot find Flang {VERSION}: {fix}"))
}

fn is_supported(program: &Path) -> bool {
    clang::has_resource_folder(program, &["flang"]) || clang::asked_version(program, "flang") == Some(VERSION)
}

/// The level of debug information that the user asks for. The pass needs all of it, and strips it down to
/// this.
fn debug_info(words: &[OsString]) -> &'static str {
    let level = |word: &OsString| match word.to_str()? {
        "-g0" => Some("none"),
        "-g1" | "-gline-tables-only" => Some("lines"),
        "-gline-directives-only" => Some("directives"),
        "-g" | "-g2" | "-g3" => Some("full"),
        _ => None,
    };
    let implied = words.iter().any(|word| word.as_bytes().starts_with(b"-gdwarf"));
    words.iter().rev().find_map(level).unwrap_or(if implied { "full" } else { "none" })
}

fn include_folders(words: &[OsString]) -> Vec<&Path> {
    let folders =
        words.iter().enumerate().filter_map(|(index, word)| match word.as_bytes().strip_prefix(b"-I")? {
            [] => words.get(index + 1).map(Path::new),
            joined => Some(Path::new(OsStr::from_bytes(joined))),
        });
    folders.collect()
}

pub(super) fn plan(mut line: CommandLine, options: &Options) -> Result<Plan> {
    let flang = find(options)?;
    if line.arguments.first().is_some_and(|first| first == "-fc1") {
        return Ok(Plan::exec(Job::new(flang, line.arguments)));
    }
    let is_gfortran_flag =
        |word: &OsString| GFORTRAN_FLAGS.iter().any(|it| word.as_bytes().starts_with(it.as_bytes()));
    let words = Expansion::of(&line.arguments, &response_file::read)?.words;
    if words.iter().any(is_gfortran_flag) {
        line = CommandLine::read(
            words.iter().filter(|word| !is_gfortran_flag(word)).cloned().collect(),
            |_| None,
        )?;
    }
    let (mut before, mut after, mut warnings) = (Vec::<OsString>::new(), Vec::new(), Vec::new());
    if line.has_source {
        match mpi_files::stand_ins(&flang, &include_folders(&words)) {
            Ok(flags) => before.extend(flags),
            Err(error) => warnings.push(format!("Flang may not read this MPI's Fortran files: {error:#}")),
        }
    }
    if options.wrapper && line.has_work() {
        let install = Install::find()?;
        match clang::obstacle(&line) {
            Some(obstacle) if line.generates_code() => {
                warnings.push(format!("building without instrumentation: {obstacle}"));
            }
            Some(_) => {}
            None => {
                // Flang warns of unused flags where it generates no code, and lacks
                // `--start-no-unused-arguments`.
                if line.generates_code() && !line.has_our_plugins {
                    after.extend(compile_flags(&install, options));
                }
                let (search, libraries) = clang::runtime_flags(&install, &line, clang::inherited_run_path());
                before.extend(search);
                after.extend(libraries);
            }
        }
    }
    let arguments = if after.is_empty() { line.arguments } else { line.without_double_dash() };
    let mut job = Job::new(flang, [before, arguments, after].concat());
    job.variables.extend(options.wrapper.then(|| (DEBUG_INFO.into(), debug_info(&words).into())));
    job.variables
        .extend(options.wrapper.then(|| (paths::VARIABLE.into(), PathFlags::among(&words).0.into())));
    Ok(Plan { warnings, ..Plan::exec(job) })
}

fn compile_flags(install: &Install, options: &Options) -> Vec<OsString> {
    let mut plugin = OsString::from("-fpass-plugin=");
    plugin.push(install.pass());
    let mut flags = vec![plugin, "-Xflang".into(), "-debug-info-kind=standalone".into()];
    if options.heap {
        // Without it, a simple ALLOCATE is a `malloc` that tells nothing of its type.
        flags.extend(["-mmlir".into(), "--use-alloc-runtime".into()]);
    }
    flags
}
