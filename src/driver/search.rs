//! Finding the real compiler, and never a wrapper of ours.
//!
//! A link to a wrapper is known by where it leads. A script, a copy or ccache that leads back to one is not,
//! so each wrapper notes in the environment what it runs, and a wrapper further down skips those programs.

use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

const CALLED: &str = "TYPEART_INTERNAL_CALLED";

fn called() -> Vec<PathBuf> {
    env::var_os(CALLED).map(|list| env::split_paths(&list).collect()).unwrap_or_default()
}

pub fn note_call(command: &mut Command, program: &Path) {
    if let Ok(list) = env::join_paths(called().iter().map(PathBuf::as_path).chain([program])) {
        command.env(CALLED, list);
    }
}

fn leads_back(program: &Path) -> bool {
    let real = program.canonicalize().unwrap_or_default();
    real.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"typeart-"))
        || env::current_exe().is_ok_and(|own| own == real)
        || called().iter().any(|earlier| earlier == program)
}

/// The programs that `name` stands for, in the order of PATH, without those that lead back to a wrapper.
pub fn programs(name: impl AsRef<OsStr>) -> impl Iterator<Item = PathBuf> {
    which::which_all(name).into_iter().flatten().filter(|program| !leads_back(program))
}

/// The program that the user chose. `Ok(None)` if it exists but only leads back to a wrapper.
pub fn chosen(name: &Path) -> Result<Option<PathBuf>, which::Error> {
    which::which(name).map(|_| programs(name).next())
}

/// What a program prints on standard output when it is asked about itself.
pub fn answer(program: &Path, question: &str) -> Option<String> {
    let mut command = Command::new(program);
    note_call(&mut command, program);
    let output = command.arg(question).stdin(Stdio::null()).env("TYPEART_PLAN", "off").output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).into())
}
