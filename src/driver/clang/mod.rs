//! `typeart-clang` and `typeart-clang++`.

mod flags;

pub use flags::{compile_flags, include_flags, link_flags, run_path};

use crate::driver::command_line::{CommandLine, Linkage, Target};
use crate::driver::compiler::{Compiler, Wanted, conda};
use crate::driver::declarations;
use crate::driver::gpu::{self, rocm::Rocm};
use crate::driver::install::Install;
use crate::driver::job::Job;
use crate::driver::kind::Language;
use crate::driver::plan::{Plan, Step};
use crate::driver::word::joined;
use anyhow::Result;
use std::ffi::OsString;
use typeart_options::Options;

/// What planning needs to know of the machine.
struct Setup {
    clang: Compiler,
    install: Install,
    /// `LD_RUN_PATH`.
    run_path: Option<OsString>,
}

/// Only AMD's Clang has this flag, which changes no code.
const PARALLEL_JOBS: &str = "-parallel-jobs=";

pub fn find(language: Language, options: &Options) -> Result<Compiler> {
    Wanted::of(language).find(options)
}

/// CMake's HIP language runs `-v -print-targets`, and takes the first ROCm that the answer names.
fn answer_cmake(mut job: Job, rocm: &Rocm) -> Result<Plan> {
    job.arguments.push(joined("--rocm-path=", &rocm.root));
    let mut plan = Plan::exec(job);
    if !rocm.serves_cmake() {
        let ours = Install::find()?.cmake().join("rocm");
        plan.steps.insert(0, Step::Note(format!("Found HIP installation: {}, for CMake", ours.display())));
    }
    Ok(plan)
}

pub(super) fn plan(language: Language, mut line: CommandLine, options: &Options) -> Result<Plan> {
    let clang = find(language, options)?;
    if line.words == ["-v", "-print-targets"]
        && let Some(rocm) = Rocm::find(&line)
    {
        return answer_cmake(job(clang, language, line.arguments), &rocm);
    }
    if line.value_of(PARALLEL_JOBS).is_some() {
        line.words.retain(|word| !word.as_encoded_bytes().starts_with(PARALLEL_JOBS.as_bytes()));
        line = CommandLine::read(line.words, |_| None)?;
    }
    let site = without_unused_warnings(conda::link_flags(&clang.program, language, &line));
    if !options.wrapper || !line.has_work() {
        return Ok(Plan::exec(job(clang, language, [site, line.arguments].concat())));
    }
    let version = clang.version;
    let setup = Setup { clang, install: Install::find()?, run_path: inherited_run_path() };
    let offload = line.offload.map(|vendor| (vendor, line.clone()));
    let (mut job, warnings) = instrumented_job(setup, language, line, options);
    job.arguments.splice(..0, site);
    if let Some((vendor, line)) = &offload {
        let toolkit = gpu::toolkit_flags(*vendor, line, &mut job, version);
        job.arguments.splice(..0, without_unused_warnings(toolkit));
        job = gpu::listing::with_clang_remarks(job, options);
    }
    Ok(Plan { warnings, needs_handover: offload.is_some(), ..Plan::exec(job) })
}

/// Adds `--driver-mode` if the program's name is for the other language, as with
/// `--typeart-compiler=clang-22` and C++.
fn job(clang: Compiler, language: Language, mut arguments: Vec<OsString>) -> Job {
    let is_frontend_call =
        arguments.first().is_some_and(|first| first.as_encoded_bytes().starts_with(b"-cc1"));
    if Language::of_program(&clang.program) != language && !is_frontend_call {
        let mode = if language == Language::C { "--driver-mode=gcc" } else { "--driver-mode=g++" };
        arguments.insert(0, mode.into());
    }
    Job::new(clang.program, arguments)
}

/// Keeps Clang from warning that these flags are unused, which `-Werror` would make an error.
pub fn without_unused_warnings(flags: Vec<OsString>) -> Vec<OsString> {
    if flags.is_empty() {
        return flags;
    }
    [vec!["--start-no-unused-arguments".into()], flags, vec!["--end-no-unused-arguments".into()]].concat()
}

pub fn inherited_run_path() -> Option<OsString> {
    std::env::var_os("LD_RUN_PATH").filter(|path| !path.is_empty())
}

/// Why the command cannot be instrumented, if it cannot.
pub fn obstacle(line: &CommandLine) -> Option<String> {
    match line.target() {
        Target::Foreign(target) => {
            Some(format!("the runtime is for x86-64 Linux with glibc, not for {target}"))
        }
        _ if line.is_freestanding() => {
            Some("the runtime needs the C library, which this link leaves out".into())
        }
        _ => None,
    }
}

/// If the command links: the flags that go before the user's, and those that go after.
pub fn runtime_flags(
    install: &Install,
    line: &CommandLine,
    run_path: Option<OsString>,
) -> (Vec<OsString>, Vec<OsString>) {
    let Some(linkage) = line.linkage().filter(|_| line.target() == Target::Host) else {
        return Default::default();
    };
    let (search, mut libraries) = link_flags(install, linkage);
    libraries.extend(line.may_embed_mpi().then(flags::mpi_functions));
    // The linker ignores LD_RUN_PATH once it is given any path, such as ours.
    if let Some(path) = run_path.filter(|_| linkage == Linkage::Dynamic && !line.has_run_path) {
        libraries.extend(flags::run_path(path));
    }
    (search, libraries)
}

/// The user's command with our flags around it, and the warnings about it.
fn instrumented_job(
    setup: Setup,
    language: Language,
    line: CommandLine,
    options: &Options,
) -> (Job, Vec<String>) {
    let install = &setup.install;
    let mut before = Vec::new();
    let mut after = Vec::new();
    let mut warnings = Vec::new();

    if line.has_source {
        before.extend(include_flags(install));
        before.extend(declarations::dependency_flags(options, line.prints_source()));
    }
    if let Some(obstacle) = obstacle(&line) {
        if line.generates_code() {
            warnings.push(format!("building without instrumentation: {obstacle}"));
        } else if line.is_freestanding() && line.target() == Target::Host {
            warnings.push(format!("{obstacle}: its objects must be compiled with TYPEART_WRAPPER=OFF"));
        }
    } else {
        if line.parses_source() && !line.has_our_plugins {
            before.extend(compile_flags(install, setup.clang.version, options));
        }
        let (search, libraries) = runtime_flags(install, &line, setup.run_path);
        before.extend(search);
        after.extend(libraries);
    }

    let arguments = if after.is_empty() { line.arguments } else { line.without_double_dash() };
    (
        job(
            setup.clang,
            language,
            [without_unused_warnings(before), arguments, without_unused_warnings(after)].concat(),
        ),
        warnings,
    )
}

#[cfg(test)]
mod tests;
