//! The `typeart` program.

mod api;
mod config;
mod doctor;
mod inspect;
mod json;
mod options;
mod report;
mod run;
mod spack;

use crate::driver::install::{self, Install, Payload};
use crate::driver::messages::{say, start_log};
use anyhow::Result;
use clap::Parser;
use std::io::{self, Write};
use std::process::ExitCode;
use tracing::Level;
use typeart_options::Options;

/// Tools around typeart's compiler wrappers, such as typeart-clang and typeart-mpicc.
#[derive(Parser)]
#[command(name = "typeart", version)]
enum Command {
    /// List the types and sites in objects, archives, libraries and programs.
    Inspect(inspect::Arguments),
    /// Run a job or a test suite, and print each finding of its processes once.
    Run(run::Arguments),
    /// Merge report files, and write each finding once: as text, as SARIF or as a suppression.
    Report(report::Arguments),
    /// List the functions of libraries whose calls are checked, or try a file that declares more.
    Api(api::Arguments),
    /// Say which toolchains were found, and what each missing one needs.
    Doctor,
    /// List the options of the wrappers and of instrumented programs, with their defaults.
    Options(options::Arguments),
    /// Print the flags and paths for building without a wrapper.
    Config(config::Arguments),
    /// Print the configuration that makes the wrappers a compiler of Spack.
    Spack(spack::Arguments),
    /// Unpack the plugins, the runtime and the headers, and print their prefix. The first use does this too.
    Unpack,
}

pub fn main(payload: Payload) -> ExitCode {
    install::link_cxx_names();
    if Options::from_env_lenient(|name| std::env::var_os(name)).0.log {
        start_log(Level::DEBUG);
    }
    match run(Command::parse(), payload) {
        Ok(status) => status,
        // The reader has seen enough, as with `| head`.
        Err(error)
            if error.downcast_ref::<io::Error>().is_some_and(|e| e.kind() == io::ErrorKind::BrokenPipe) =>
        {
            ExitCode::SUCCESS
        }
        Err(error) => {
            say("error", format_args!("{error:#}"));
            ExitCode::FAILURE
        }
    }
}

fn run(command: Command, payload: Payload) -> Result<ExitCode> {
    let mut out = io::BufWriter::new(io::stdout().lock());
    let mut status = ExitCode::SUCCESS;
    match command {
        Command::Inspect(arguments) => inspect::run(&arguments, &mut out)?,
        Command::Run(arguments) => status = run::run(&arguments),
        Command::Report(arguments) => status = report::run(&arguments, &mut out)?,
        Command::Api(arguments) => api::run(&arguments, payload, &mut out)?,
        Command::Doctor => status = doctor::run(payload, &mut out)?,
        Command::Options(arguments) => options::run(&arguments, &mut out)?,
        Command::Config(arguments) => config::run(&arguments, &Install::unpack(payload)?, &mut out)?,
        Command::Spack(arguments) => spack::run(arguments, &mut out)?,
        Command::Unpack => writeln!(out, "{}", Install::unpack(payload)?.prefix.display())?,
    }
    out.flush()?;
    Ok(status)
}
