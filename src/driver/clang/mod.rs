//! `typeart-clang` and `typeart-clang++`.

mod command_line;
mod flags;
mod locate;
pub(super) mod table;

pub use command_line::{CommandLine, Target};
pub use flags::{Linkage, compile_flags, include_flags, joined, link_flags, run_path};
pub use locate::{VERSION, asked_version, find, has_resource_folder, is_supported};

use super::install::Install;
use super::plan::{Job, Plan};
use super::{Language, gpu};
use anyhow::Result;
use std::ffi::OsString;
use std::path::PathBuf;
use typeart_options::Options;

/// What planning needs to know of the machine.
struct Setup {
    clang: PathBuf,
    install: Install,
    /// `LD_RUN_PATH`.
    run_path: Option<OsString>,
}

pub fn prepare(language: Language, line: CommandLine, options: &Options) -> Result<Plan> {
    let clang = find(language, options)?;
    if !options.wrapper || !line.has_work() {
        return Ok(Plan { job: job(clang, language, line.arguments), warnings: Vec::new() });
    }
    let setup = Setup { clang, install: Install::find()?, run_path: inherited_run_path() };
    let Some(vendor) = line.offload else { return Ok(plan(setup, language, line, options)) };
    let mut plan = plan(setup, language, line.clone(), options);
    let toolkit = gpu::toolkit_flags(vendor, &line, &mut plan.job);
    plan.job.arguments.splice(..0, quietly(toolkit));
    plan.job.offloads = true;
    Ok(plan)
}

fn job(clang: PathBuf, language: Language, mut arguments: Vec<OsString>) -> Job {
    let is_frontend_call =
        arguments.first().is_some_and(|first| first.as_encoded_bytes().starts_with(b"-cc1"));
    if Language::of_program(&clang) != language && !is_frontend_call {
        let mode = if language == Language::C { "--driver-mode=gcc" } else { "--driver-mode=g++" };
        arguments.insert(0, mode.into());
    }
    Job::new(clang, arguments)
}

/// Clang must not call our flags unused, since a build may make that an error.
pub fn quietly(flags: Vec<OsString>) -> Vec<OsString> {
    if flags.is_empty() {
        return flags;
    }
    [vec!["--start-no-unused-arguments".into()], flags, vec!["--end-no-unused-arguments".into()]].concat()
}

pub fn inherited_run_path() -> Option<OsString> {
    std::env::var_os("LD_RUN_PATH").filter(|path| !path.is_empty())
}

/// Why the command cannot be instrumented.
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

fn plan(setup: Setup, language: Language, line: CommandLine, options: &Options) -> Plan {
    let install = &setup.install;
    let mut before = Vec::new();
    let mut after = Vec::new();
    let mut warnings = Vec::new();

    if line.has_source {
        before.extend(include_flags(install));
    }
    if let Some(obstacle) = obstacle(&line) {
        if line.generates_code() {
            warnings.push(format!("building without instrumentation: {obstacle}"));
        } else if line.is_freestanding() && line.target() == Target::Host {
            warnings.push(format!("{obstacle}: its objects must be compiled with TYPEART_WRAPPER=OFF"));
        }
    } else {
        if line.parses_source() && !line.has_our_plugins {
            before.extend(compile_flags(install, options));
        }
        let (search, libraries) = runtime_flags(install, &line, setup.run_path);
        before.extend(search);
        after.extend(libraries);
    }

    let arguments = if after.is_empty() { line.arguments } else { line.open_ended() };
    Plan { job: job(setup.clang, language, [quietly(before), arguments, quietly(after)].concat()), warnings }
}

#[cfg(test)]
mod tests;
