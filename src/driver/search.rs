//! Finding the real compiler, and never a wrapper of ours.
//!
//! A symbolic link to a wrapper is recognised by its target. A script or a ccache that calls a wrapper is
//! not. So each wrapper adds the program that it starts to a list in the environment, and a wrapper that
//! finds itself called again skips the programs on that list.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

const CALLED: &str = "TYPEART_INTERNAL_CALLED";

fn called() -> Vec<PathBuf> {
    env::var_os(CALLED).map(|list| env::split_paths(&list).collect()).unwrap_or_default()
}

/// The variable with that list, for a child that runs `program`.
pub(super) fn call_chain(program: &Path) -> Option<(String, OsString)> {
    let list = env::join_paths(called().iter().map(PathBuf::as_path).chain([program])).ok()?;
    Some((CALLED.into(), list))
}

fn leads_to_wrapper(program: &Path) -> bool {
    let real = program.canonicalize().unwrap_or_default();
    real.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"typeart-"))
        || env::current_exe().is_ok_and(|own| own == real)
        || called().iter().any(|earlier| earlier == program)
}

/// The programs that `name` stands for, in the order of PATH, without those that lead back to a wrapper.
pub fn programs(name: impl AsRef<OsStr>) -> impl Iterator<Item = PathBuf> {
    which::which_all(name).into_iter().flatten().filter(|program| !leads_to_wrapper(program))
}

/// The program that the user chose. `Ok(None)` if it exists but only leads back to a wrapper.
pub fn chosen(name: &Path) -> Result<Option<PathBuf>, which::Error> {
    which::which(name).map(|_| programs(name).next())
}
