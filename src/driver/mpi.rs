//! The MPI wrappers. `typeart-mpicc` runs the user's `mpicc`, and tells it to compile with `typeart-clang`.
//! So one installation serves every MPI, and each keeps its own flags, such as `--showme` and `-show`.

use crate::driver::command_line::CommandLine;
use crate::driver::job::Job;
use crate::driver::kind::Language;
use crate::driver::plan::Plan;
use crate::driver::{cray, install, search};
use anyhow::{Context, Result};
use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use typeart_options::Options;

/// The prefixes of the variables that choose an MPI's compiler: `OMPI_CC`, `MPICH_CC` and Intel's `I_MPI_CC`.
const VENDORS: &[&str] = &["OMPI", "MPICH", "I_MPI"];
/// For C, C++ and Fortran. Every MPI has these. Intel's has no `mpic++`, so that name could find another MPI's.
const USUAL: [&str; 3] = ["mpicc", "mpicxx", "mpif90"];
const VENDOR_SUITES: &[[&str; 3]] = &[
    ["mpiicx", "mpiicpx", "mpiifx"],
    ["mpiicc", "mpiicpc", "mpiifort"],
    ["mpigcc", "mpigxx", "mpif90"],
    cray::WRAPPERS,
];

pub fn find(language: Language, options: &Options) -> Result<PathBuf> {
    let sibling = options.mpicc.as_deref().and_then(|mpicc| sibling_of_mpicc(mpicc, language));
    let (names, variable, chosen): (&[&str], _, _) = match language {
        Language::C => (&["mpicc"], "TYPEART_MPICC", options.mpicc.clone()),
        Language::Cxx => (&["mpicxx", "mpic++"], "TYPEART_MPICXX", options.mpicxx.clone().or(sibling)),
        Language::Fortran => (&["mpif90", "mpifort"], "TYPEART_MPIFORT", options.mpifort.clone().or(sibling)),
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

/// `mpicxx.mpich` for `mpicc.mpich`, and `mpiicpx` for `mpiicx`, so that one setting keeps all languages on one MPI.
fn sibling_of_mpicc(mpicc: &Path, language: Language) -> Option<PathBuf> {
    let name = mpicc.file_name()?.to_str()?;
    let usual = || Some((name.split_once("mpicc")?, &USUAL));
    let ((before, after), suite) =
        VENDOR_SUITES.iter().find(|suite| suite[0] == name).map(|suite| (("", ""), suite)).or_else(usual)?;
    Some(mpicc.with_file_name([before, suite[language as usize], after].concat()))
}

pub(super) fn plan(language: Language, line: CommandLine, options: &Options) -> Result<Plan> {
    let mut job = Job::new(find(language, options)?, line.arguments);
    // Which of Fortran's variables counts depends on the MPI, and on the name of its wrapper.
    let (suffixes, name): (&[&str], _) = match language {
        Language::C => (&["CC"], "typeart-clang"),
        Language::Cxx => (&["CXX"], "typeart-clangxx"),
        Language::Fortran => (&["FC", "F90", "F77"], "typeart-flang"),
    };
    let bin = install::bin()?;
    let mut compiler = OsString::from(bin.join(name));
    // `mpicc` splits these variables at spaces, so a path with a space is reached through PATH.
    if compiler.as_encoded_bytes().iter().any(u8::is_ascii_whitespace) {
        let path = env::var_os("PATH").unwrap_or_default();
        job.variables
            .push(("PATH".into(), env::join_paths([bin].into_iter().chain(env::split_paths(&path)))?));
        compiler = name.into();
    }
    let variables =
        VENDORS.iter().flat_map(|vendor| suffixes.iter().map(move |end| format!("{vendor}_{end}")));
    job.variables.extend(variables.map(|variable| (variable, compiler.clone())));
    Ok(Plan::exec(job))
}
