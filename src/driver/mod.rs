//! The compiler wrappers: command line → plan → process.
//!
//! Each family of compilers has a module that finds the real program and makes a [`plan::Plan`].

pub mod clang;
pub mod companion;
pub mod flang;
pub mod gpu;
pub mod hipcc;
pub mod install;
mod launcher;
pub mod mlir;
pub mod mpi;
pub mod nvcc;
pub mod plan;
mod response_file;
pub mod search;

use anyhow::Result;
use clang::CommandLine;
use launcher::Launcher;
use std::env;
use std::ffi::OsString;
use std::fmt::Display;
use std::io::Write;
use std::path::Path;
use std::process::ExitCode;
use typeart_layout::finding::Plain;
use typeart_options::{Options, Scope, Setting};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wrapper {
    Clang,
    Flang,
    Hip,
    Mpi,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    C,
    Cxx,
    Fortran,
}

impl Language {
    /// The language that a compiler's name stands for.
    fn of_program(program: &Path) -> Self {
        let name = program.file_name().unwrap_or_default().to_string_lossy();
        if ["++", "cxx", "mpiCC", "icp"].iter().any(|mark| name.contains(mark)) { Self::Cxx } else { Self::C }
    }
}

/// Returns only if no compiler was started: otherwise the compiler takes this process over, so that its
/// status, signals and streams are the caller's to see.
pub fn main(wrapper: Wrapper, language: Language) -> ExitCode {
    install::link_cxx_names();
    finish(run(wrapper, language, env::args_os().collect()))
}

fn finish(result: Result<()>) -> ExitCode {
    result.map_or_else(
        |error| {
            let is_unknown = matches!(error.downcast_ref(), Some(typeart_options::Error::Unknown { .. }));
            let advice = if is_unknown { " 'typeart options' lists them all." } else { "" };
            say("error", format_args!("{error:#}{advice}"));
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

/// Writes one line at once, so that it stays whole in a parallel build.
pub fn say(level: &str, message: impl Display) {
    // A closed standard error must not stop a build.
    let _ = std::io::stderr().write_all(format!("typeart: {level}: {}\n", Plain(message)).as_bytes());
}

fn run(mut wrapper: Wrapper, mut language: Language, mut arguments: Vec<OsString>) -> Result<()> {
    // One wrapper may be linked to under both names, as Clang itself is.
    let name = if arguments.is_empty() { OsString::new() } else { arguments.remove(0) };
    if language == Language::C && Language::of_program(name.as_ref()) == Language::Cxx {
        language = Language::Cxx;
    }
    let launcher = if language == Language::Fortran { None } else { Launcher::take(&mut arguments) };
    let line = CommandLine::read(arguments, response_file::read)?;
    let variables = typeart_options::variables(&line.flags, |name| env::var_os(name));
    let mut options = options(&variables)?;
    if let Some(launcher) = &launcher {
        (wrapper, language) = launcher.choose(wrapper, &mut options);
    }

    let prepare = |line| match wrapper {
        Wrapper::Clang => clang::prepare(language, line, &options),
        Wrapper::Flang => flang::prepare(line, &options),
        Wrapper::Hip => hipcc::prepare(line, &options),
        Wrapper::Mpi => mpi::prepare(language, line, &options),
    };
    // An MPI wrapper ends in one of our others, which then speaks for both.
    let is_last = wrapper != Wrapper::Mpi;
    let wants_mlir = is_last && (line.has_mlir || (options.emit.is_some() && line.has_work()));
    let mut stage = wants_mlir.then(|| mlir::Stage::new(&line, language, &options)).transpose()?;
    let mut plan = match &mut stage {
        Some(stage) => stage.prepare(prepare)?,
        None => prepare(line.clone())?,
    };
    let is_cached = wrapper == Wrapper::Clang && stage.is_none();
    if let Some(cache) = launcher.and_then(|launcher| launcher.cache).filter(|_| is_cached) {
        plan.job.run_under(cache);
    }
    plan.job.variables.extend(variables);

    if options.wrapper {
        plan.warnings.extend(line.flags.iter().filter_map(misplaced));
        plan.warnings.extend(misspelt_variables().filter(|_| is_last));
    }
    plan.warnings.iter().for_each(|warning| say("warning", warning));
    let earlier_jobs = || stage.iter().flat_map(mlir::Stage::earlier_jobs);
    if options.log {
        earlier_jobs().for_each(|job| say("log", job));
        say("log", &plan.job);
    }
    if options.plan && is_last {
        plan.job.variables.retain(|(name, _)| name != "TYPEART_PLAN");
        earlier_jobs().try_for_each(|job| writeln!(std::io::stdout(), "{job}"))?;
        let remarks = plan.job.offloads.then(|| gpu::jobs::clang_remarks(&plan.job, &options));
        return Ok(write!(std::io::stdout(), "{}\n{}", plan.job, remarks.unwrap_or_default())?);
    }
    let handover = plan.job.offloads.then(gpu::Handover::or_warn).flatten();
    plan.job.variables.extend(handover.as_ref().map(|handover| handover.variable.clone()));
    match stage {
        Some(stage) => std::process::exit(stage.run(&plan.job)?),
        None => Err(plan.job.exec()),
    }
}

/// The options, with the flags' `variables` on top of the environment.
fn options(variables: &[(String, OsString)]) -> Result<Options> {
    let from_flag = |name: &str| variables.iter().find(|pair| pair.0 == name).map(|pair| pair.1.clone());
    let (options, errors) = Options::from_env_lenient(|name| from_flag(name).or_else(|| env::var_os(name)));
    match errors.into_iter().next() {
        Some(error) if options.wrapper => Err(error.into()),
        _ => Ok(options),
    }
}

fn misplaced(flag: &Setting) -> Option<String> {
    let (name, variable) = (flag.spec.name, flag.spec.variable());
    (flag.spec.scope == Scope::Run)
        .then(|| format!("--typeart-{name} does nothing here: set {variable} when you run the program"))
}

/// Warnings about the variables that look like settings and have no effect.
pub fn misspelt_variables() -> impl Iterator<Item = String> {
    let unread = env::var_os("TYPEART_CONFIG_FILE").filter(|path| !path.is_empty());
    let unread = unread.map(|_| "TYPEART_CONFIG_FILE is not read: put its options in TYPEART_OPTIONS".into());
    typeart_options::misspellings(env::vars_os().map(|(name, _)| name), |_| true).chain(unread)
}
