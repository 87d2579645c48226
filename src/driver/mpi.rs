//! The MPI wrappers. They run the user's own, and tell it to compile with ours, so that one
//! installation serves every MPI and each keeps its own flags, such as `--showme` and `-show`.

use super::clang::CommandLine;
use super::plan::{Job, Plan};
use super::{Language, install, search};
use anyhow::{Context, Result};
use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use typeart_options::Options;

/// How the variables begin that choose the compiler of Open MPI, of MPICH and its kin, and of Intel MPI.
const VENDORS: &[&str] = &["OMPI", "MPICH", "I_MPI"];

pub fn find(language: Language, options: &Options) -> Result<PathBuf> {
    let twin = |name| twin(options.mpicc.as_deref()?, name);
    // Every MPI has `mpicxx` and `mpif90`. Intel's has no `mpic++`, so that name could find another MPI's.
    let (names, variable, chosen): (&[&str], _, _) = match language {
        Language::C => (&["mpicc"], "TYPEART_MPICC", options.mpicc.clone()),
        Language::Cxx => (&["mpicxx", "mpic++"], "TYPEART_MPICXX", options.mpicxx.clone().or(twin("mpicxx"))),
        Language::Fortran => {
            (&["mpif90", "mpifort"], "TYPEART_MPIFORT", options.mpifort.clone().or(twin("mpif90")))
        }
    };
    if let Some(name) = chosen {
        let missing = || format!("cannot find the MPI wrapper '{}': correct {variable}", name.display());
        if let Some(program) = search::chosen(&name).ok().with_context(missing)? {
            return Ok(program);
        }
    }
    names.iter().flat_map(search::programs).next().with_context(|| {
        format!(
            "cannot find {} on PATH: load or install an MPI (apt install libopenmpi-dev), or set {variable}",
            names[0]
        )
    })
}

/// `mpicxx.mpich` for `mpicc.mpich`, so that one setting keeps all languages on one MPI.
fn twin(mpicc: &Path, name: &str) -> Option<PathBuf> {
    let (before, after) = mpicc.file_name()?.to_str()?.split_once("mpicc")?;
    Some(mpicc.with_file_name(format!("{before}{name}{after}")))
}

pub fn prepare(language: Language, line: CommandLine, options: &Options) -> Result<Plan> {
    let mut job = Job::new(find(language, options)?, line.arguments);
    let (suffix, name) = match language {
        Language::C => ("CC", "typeart-clang"),
        Language::Cxx => ("CXX", "typeart-clangxx"),
        Language::Fortran => ("FC", "typeart-flang"),
    };
    let bin = install::bin()?;
    let mut compiler = OsString::from(bin.join(name));
    // The MPI wrappers split these variables at spaces.
    if compiler.as_encoded_bytes().iter().any(u8::is_ascii_whitespace) {
        let path = env::var_os("PATH").unwrap_or_default();
        job.variables
            .push(("PATH".into(), env::join_paths([bin].into_iter().chain(env::split_paths(&path)))?));
        compiler = name.into();
    }
    job.variables.extend(VENDORS.iter().map(|vendor| (format!("{vendor}_{suffix}"), compiler.clone())));
    // Intel MPI's `mpif90` has a variable of its own.
    job.variables.extend((language == Language::Fortran).then(|| ("I_MPI_F90".into(), compiler)));
    Ok(Plan { job, warnings: Vec::new() })
}
