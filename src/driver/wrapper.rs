//! The entry point of every wrapper that takes Clang's command line, which is all but `typeart-nvcc`.

use crate::driver::command_line::CommandLine;
use crate::driver::compiler::Wanted;
use crate::driver::cray::Cray;
use crate::driver::job::Job;
use crate::driver::kind::{Language, Wrapper};
use crate::driver::launcher::Launcher;
use crate::driver::nvcc_host::{self, Replaced};
use crate::driver::plan::Plan;
use crate::driver::settings::Settings;
use crate::driver::{
    clang, execute, flang, hipcc, install, messages, mlir, mpi, response_file, vendor_flags,
};
use anyhow::Result;
use std::env;
use std::ffi::OsString;
use std::process::ExitCode;

/// For most commands this does not return, since the compiler takes the process over.
pub fn main(wrapper: Wrapper, language: Language) -> ExitCode {
    install::link_cxx_names();
    messages::exit_status(run(wrapper, language, env::args_os().collect()))
}

fn run(mut wrapper: Wrapper, mut language: Language, mut arguments: Vec<OsString>) -> Result<ExitCode> {
    // As with Clang itself, a link named `clang++` makes the C wrapper one for C++.
    let name = if arguments.is_empty() { OsString::new() } else { arguments.remove(0) };
    if language == Language::C && Language::of_program(name.as_ref()) == Language::Cxx {
        language = Language::Cxx;
    }
    let mut launcher = Launcher::take(&mut arguments);
    let mut line = CommandLine::read(arguments, response_file::read)?;
    let mut settings = Settings::read(&line.flags)?;
    let mut plain =
        launcher.as_ref().and_then(|launcher| launcher.plain_compiler(wrapper, &settings.options));
    let mut cray = None;
    if let Some(launcher) = launcher.as_mut().filter(|_| plain.is_none()) {
        (wrapper, language) = launcher.choose(wrapper, &mut settings.options);
        cray = launcher.cray.take();
        let words = vendor_flags::translate(&line.words, language);
        if words != line.words {
            line = CommandLine::read(words, |_| None)?;
        }
    }
    if wrapper == Wrapper::Mpi && cray.is_none() {
        cray = Cray::ask(&mpi::find(language, &settings.options)?);
    }
    if let Some(cray) = cray {
        plain = cray.answerer(&line);
        line = if plain.is_some() { line } else { cray.complete(line, language)? };
        wrapper = if wrapper == Wrapper::Mpi { Wrapper::of_language(language) } else { wrapper };
    }
    if line.has_mlir && wrapper == Wrapper::Clang {
        settings.options.compiler = Some(Wanted::for_mlir(language).find(&settings.options)?.program);
    }
    let options = &settings.options;

    let plan_compiler = |line: CommandLine| match (&plain, wrapper) {
        (Some(plain), _) => Ok(Plan::exec(Job::new(plain.clone(), line.arguments))),
        (_, Wrapper::Clang) => match Replaced::inherited() {
            Some(replaced) => nvcc_host::plan(&replaced, language, line, options),
            None => clang::plan(language, line, options),
        },
        (_, Wrapper::Flang) => flang::plan(line, options),
        (_, Wrapper::Hip) => hipcc::plan(line, options),
        (_, Wrapper::Mpi) => mpi::plan(language, line, options),
    };
    // `mpicc` calls `typeart-clang`, which then lowers any MLIR and prints the plan.
    let runs_compiler = wrapper != Wrapper::Mpi;
    let wants_mlir = runs_compiler && (line.has_mlir || (options.emit.is_some() && line.has_work()));
    let mut plan =
        if wants_mlir { mlir::plan(&line, language, options, plan_compiler)? } else { plan_compiler(line)? };
    if wrapper == Wrapper::Clang && !wants_mlir {
        let cache = launcher.and_then(|launcher| launcher.cache);
        plan.jobs_mut().for_each(|job| job.cache = cache.clone());
    }
    settings.apply(&mut plan, runs_compiler);
    if options.plan && runs_compiler { execute::print(plan) } else { execute::run(plan) }
}
