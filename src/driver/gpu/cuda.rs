//! Finding the CUDA toolkit.

use crate::driver::search;
use crate::driver::word::joined;
use anyhow::{Context, Result};
use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use typeart_options::Options;

/// The toolkit that the environment names. Clang finds one on PATH or in /usr/local by itself.
pub fn toolkit() -> Option<PathBuf> {
    let named = ["CUDA_PATH", "CUDA_HOME"].into_iter().filter_map(env::var_os).map(PathBuf::from);
    named.into_iter().find(|root| root.is_absolute() && root.join("bin/ptxas").is_file())
}

/// `--cuda-path=` for a toolkit. conda keeps the headers only under `targets`.
pub fn flag(toolkit: &Path) -> OsString {
    let target = toolkit.join("targets/x86_64-linux");
    let is_split = !toolkit.join("include/cuda.h").exists() && target.join("nvvm").exists();
    joined("--cuda-path=", if is_split { &target } else { toolkit })
}

/// PATH with the toolkit's programs added, if they are missing from it. Clang's linker wrapper looks for
/// `nvlink` and `fatbinary` only on PATH.
pub fn search_path(toolkit: &Path) -> Option<(String, OsString)> {
    // CMake names conda's `targets/x86_64-linux`, which has no programs.
    let bin =
        toolkit.ancestors().take(3).map(|root| root.join("bin")).find(|bin| bin.join("ptxas").is_file())?;
    let path = env::var_os("PATH")?;
    let joined = env::join_paths(env::split_paths(&path).chain([bin.clone()])).ok()?;
    (!env::split_paths(&path).any(|folder| folder == bin)).then(|| ("PATH".into(), joined))
}

pub fn nvcc(options: &Options) -> Result<PathBuf> {
    if let Some(name) = &options.nvcc {
        let missing =
            || format!("cannot find the nvcc '{}': correct --typeart-nvcc or TYPEART_NVCC", name.display());
        if let Some(nvcc) = search::chosen(name).ok().with_context(missing)? {
            return Ok(nvcc);
        }
    }
    let names = toolkit().map(|root| root.join("bin/nvcc")).into_iter();
    let mut found =
        names.chain(["nvcc".into(), "/usr/local/cuda/bin/nvcc".into()]).flat_map(search::programs);
    found.next().context("cannot find nvcc: put it on PATH, or set CUDA_PATH or TYPEART_NVCC")
}
