//! `typeart-flang`. Flang's command line is Clang's in all that matters here, and gfortran's is translated.

mod dependencies;
mod gfortran;
mod mpi_files;
mod sources;

use crate::driver::clang;
use crate::driver::command_line::CommandLine;
use crate::driver::compiler::{Wanted, conda};
use crate::driver::install::Install;
use crate::driver::job::Job;
use crate::driver::kind::Language;
use crate::driver::once;
use crate::driver::plan::{Plan, Step};
use anyhow::{Result, ensure};
use dependencies::Request;
use gfortran::Translation;
use sources::Sources;
use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use typeart_layout::abi::{DEBUG_INFO, ZERO_LOCALS};
use typeart_layout::paths::{self, PathFlags};
use typeart_options::Options;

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

fn fortran_inputs(line: &CommandLine) -> Vec<&Path> {
    let has_language = sources::values(&line.words, "-x").next().is_some();
    let is_fortran = |input: &&Path| match input.extension().unwrap_or_default().as_bytes() {
        [b'f' | b'F', ..] => true,
        b"o" | b"a" | b"so" => false,
        _ => has_language,
    };
    // A pipe could not be read again.
    line.inputs.iter().map(Path::new).filter(is_fortran).filter(|input| input.is_file()).collect()
}

pub(super) fn plan(mut line: CommandLine, options: &Options) -> Result<Plan> {
    let compiler = Wanted::of(Language::Fortran).find(options)?;
    let flang = compiler.program.clone();
    if line.arguments.first().is_some_and(|first| first == "-fc1") {
        return Ok(Plan::exec(Job::new(flang, line.arguments)));
    }
    let written = line.words.clone();
    let (dependencies, words) = Request::take(&written, &options.api);
    let links = line.linkage().is_some();
    let Translation { words, dropped_checks, zeroes_locals } =
        Translation::of(&words, &gfortran::foreign_warnings(&flang, &words), links)?;
    if words != written {
        line = CommandLine::read(words.clone(), |_| None)?;
    }
    let (mut before, mut after, mut warnings) = (Vec::<OsString>::new(), Vec::new(), Vec::new());
    before.extend(conda::link_flags(&flang, Language::Fortran, &line));
    // gfortran lets a link have the flags of a compile.
    before.extend((!line.has_source && line.has_work()).then(|| "-Qunused-arguments".into()));
    if line.generates_code() && !dropped_checks.is_empty() {
        let warning = format!(
            "Flang lacks these checks of gfortran's, so the build goes without them: {}",
            dropped_checks.join(" ")
        );
        warnings.extend(once::is_new(&warning).then_some(warning));
    }
    ensure!(
        !zeroes_locals || !line.generates_code() || (options.wrapper && clang::obstacle(&line).is_none()),
        "without instrumentation, Flang cannot set local variables to zero as gfortran's -finit flags ask"
    );
    if line.has_source {
        match mpi_files::stand_ins(&flang, &Vec::from_iter(sources::values(&words, "-I").map(Path::new))) {
            Ok(flags) => before.extend(flags),
            Err(error) => warnings.push(format!("Flang may not read this MPI's Fortran files: {error:#}")),
        }
    }
    let sources =
        Sources { flang: &flang, words: &[&before[..], &words].concat(), inputs: fortran_inputs(&line) };
    let mut steps = dependencies.steps(&sources);
    if dependencies.is_only_product {
        return Ok(Plan { steps, warnings, ..Plan::default() });
    }
    if line.parses_source() {
        sources.refuse_gfortran_modules()?;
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
                    after.extend(compile_flags(&install, compiler.version, options));
                    after.extend(gfortran::large_array_flags(&written));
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
        .extend(options.wrapper.then(|| (paths::VARIABLE.into(), PathFlags::among(&written).0.into())));
    job.variables.extend(zeroes_locals.then(|| (ZERO_LOCALS.into(), "1".into())));
    steps.push(Step::Exec(job));
    Ok(Plan { steps, warnings, ..Plan::default() })
}

fn compile_flags(install: &Install, version: u32, options: &Options) -> Vec<OsString> {
    let mut plugin = OsString::from("-fpass-plugin=");
    plugin.push(install.pass(version));
    let mut flags = vec![plugin, "-Xflang".into(), "-debug-info-kind=standalone".into()];
    if options.heap {
        // Without it, a simple ALLOCATE is a `malloc` that tells nothing of its type.
        flags.extend(["-mmlir".into(), "--use-alloc-runtime".into()]);
    }
    flags
}
