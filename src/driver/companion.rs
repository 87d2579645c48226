//! Clang's companion tools under our prefix. CMake takes `typeart-` in `typeart-clang` for a toolchain's
//! prefix, and looks for them there: first, or in some versions only.

use super::clang::{self, CommandLine};
use super::install::Install;
use super::plan::Job;
use super::{Language, finish, response_file, search};
use anyhow::{Context, Result};
use std::env;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;
use typeart_options::Options;

/// `llvm-ar` or `llvm-ranlib`, as they are.
pub fn archiver(tool: &str) -> ExitCode {
    finish(run(tool, "llvm", env::args_os().skip(1).collect()))
}

/// `clang-scan-deps OPTIONS -- COMPILER ARGUMENTS`, which CMake runs on all C++20 sources. It does not run
/// the compiler, so it must be given our include path and spared our flags.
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
    finish(scan(env::args_os().skip(1).collect()))
}

fn run(tool: &str, package: &str, arguments: Vec<OsString>) -> Result<()> {
    let missing = || format!("cannot find {tool}: install it (apt install {package}-{})", clang::VERSION);
    Err(Job::new(find(tool).with_context(missing)?, arguments).exec())
}

/// The one beside Clang is sure to be of its version.
fn find(tool: &str) -> Option<PathBuf> {
    let (options, _) = Options::from_env_lenient(|name| env::var_os(name));
    let clang = clang::find(Language::C, &options).ok().and_then(|clang| clang.canonicalize().ok());
    let beside = clang.map(|clang| clang.with_file_name(tool));
    let names = beside.into_iter().chain([format!("{tool}-{}", clang::VERSION).into(), tool.into()]);
    names.flat_map(search::programs).next()
}
