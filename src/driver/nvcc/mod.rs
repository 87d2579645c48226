//! `typeart-nvcc`, which has nvcc's command line and not Clang's.

mod anchor;
mod command_line;
mod planner;
mod table;
#[cfg(test)]
mod tests;
mod translate;

use crate::driver::gpu::cuda;
use crate::driver::settings::Settings;
use crate::driver::{compiler_names, execute, install, messages, response_file};
use anyhow::Result;
use command_line::CommandLine;
use planner::Planner;
use std::env;
use std::ffi::OsString;
use std::process::ExitCode;

pub fn main() -> ExitCode {
    install::link_cxx_names();
    messages::exit_status(run(env::args_os().skip(1).collect()))
}

fn run(mut arguments: Vec<OsString>) -> Result<ExitCode> {
    // When this wrapper is CMAKE_CUDA_COMPILER_LAUNCHER, its first argument is the build's nvcc.
    let named_nvcc = arguments
        .first()
        .is_some_and(|first| compiler_names::is_program(first, &["nvcc"]))
        .then(|| arguments.remove(0));
    let line = CommandLine::read(arguments, |name| env::var_os(name), response_file::read)?;
    let mut settings = Settings::read(&line.flags)?;
    settings.options.nvcc = settings.options.nvcc.or(named_nvcc.map(Into::into));
    let options = &settings.options;
    let mut plan = Planner::new(cuda::nvcc(options)?, &line, options).plan()?;
    settings.apply(&mut plan, true);
    if options.plan { execute::print(plan) } else { execute::run(plan) }
}
