//! `typeart-llvm-ar`, `typeart-llvm-ranlib` and `typeart-clang-scan-deps`. CMake takes the `typeart-` of
//! `typeart-clang` for a toolchain's prefix, and looks for LLVM's tools under these names. Some versions of
//! CMake look for no other.

use crate::driver::command_line::CommandLine;
use crate::driver::compiler::BUILT;
use crate::driver::install::Install;
use crate::driver::job::Job;
use crate::driver::kind::Language;
use crate::driver::messages::exit_status;
use crate::driver::plan::Plan;
use crate::driver::{clang, execute, response_file, search};
use anyhow::{Context, Result};
use std::env;
use std::ffi::OsString;
use std::process::ExitCode;
use typeart_options::Options;

/// Runs `llvm-ar` or `llvm-ranlib` with the arguments unchanged.
pub fn archiver(tool: &str) -> ExitCode {
    exit_status(run(tool, "llvm", env::args_os().skip(1).collect()))
}

/// `clang-scan-deps OPTIONS -- COMPILER ARGUMENTS`, which CMake runs on all C++20 sources. It does not run
/// the compiler, so we add our include path and remove the `--typeart-*` flags here.
pub fn scanner() -> ExitCode {
    let scan = |mut arguments: Vec<OsString>| {
        if let Some(dashes) =
            arguments.iter().position(|word| word == "--").filter(|at| at + 1 < arguments.len())
        {
            let line = CommandLine::read(arguments.split_off(dashes + 2), response_file::read)?;
            arguments.extend([clang::include_flags(&Install::find()?), line.arguments].concat());
        }
        run("clang-scan-deps", "clang-tools", arguments)
    };
    exit_status(scan(env::args_os().skip(1).collect()))
}

/// Prefers the tool in Clang's own folder, which is sure to have Clang's version.
fn run(tool: &str, package: &str, arguments: Vec<OsString>) -> Result<ExitCode> {
    let (options, _) = Options::from_env_lenient(|name| env::var_os(name));
    let clang = clang::find(Language::C, &options).ok();
    let version = clang.as_ref().map(|clang| clang.version).filter(|&it| it != 0).unwrap_or(BUILT[0]);
    let beside = clang.and_then(|clang| Some(clang.program.canonicalize().ok()?.with_file_name(tool)));
    let names = beside.into_iter().chain([format!("{tool}-{version}").into(), tool.into()]);
    let missing = || format!("cannot find {tool}: install it (apt install {package}-{version})");
    execute::run(Plan::exec(Job::new(
        names.flat_map(search::programs).next().with_context(missing)?,
        arguments,
    )))
}
