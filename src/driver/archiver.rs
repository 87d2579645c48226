//! `typeart-llvm-ar` and `typeart-llvm-ranlib`, which only run LLVM's own.
//!
//! CMake takes `typeart-` in `typeart-clang` for a toolchain's prefix. Some versions then look for the archiver
//! of LTO objects under that prefix alone.

use super::plan::Job;
use super::{Language, clang, finish, search};
use anyhow::{Context, Result};
use std::env;
use std::path::PathBuf;
use std::process::ExitCode;
use typeart_options::Options;

pub fn main(tool: &str) -> ExitCode {
    finish(find(tool).and_then(|program| Err(Job::new(program, env::args_os().skip(1).collect()).exec())))
}

/// The one beside Clang is sure to read its bitcode.
fn find(tool: &str) -> Result<PathBuf> {
    let (options, _) = Options::from_env_lenient(|name| env::var_os(name));
    let clang = clang::find(Language::C, &options).ok().and_then(|clang| clang.canonicalize().ok());
    let beside = clang.map(|clang| clang.with_file_name(tool));
    let names = beside.into_iter().chain([format!("{tool}-{}", clang::VERSION).into(), tool.into()]);
    let missing = || format!("cannot find {tool}: install it (apt install llvm-{})", clang::VERSION);
    names.flat_map(search::programs).next().with_context(missing)
}
