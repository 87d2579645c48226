//! The compilers that a build may name, known by their names.

use crate::driver::kind::Language;
use std::ffi::OsStr;
use std::path::Path;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    /// GCC, LLVM, and the names that may stand for either.
    Common,
    /// It may be a fork of Clang, but not one that loads our plugins.
    Vendor,
    Mpi,
    IntelMpi,
}

/// The names for C, for C++ and for Fortran.
const NAMES: &[(Family, [&str; 3])] = &[
    (Family::Common, ["cc gcc clang", "c++ CC g++ clang++ clangxx", "f77 f95 gfortran flang flang-new"]),
    (Family::Vendor, ["icx icc", "icpx icpc", "ifx ifort"]),
    (Family::Vendor, ["craycc", "crayCC craycxx crayc++", "crayftn ftn"]),
    (Family::Vendor, ["nvc pgcc", "nvc++ pgc++", "nvfortran pgfortran pgf90"]),
    (Family::Vendor, ["amdclang", "amdclang++", "amdflang nagfor"]),
    (Family::Mpi, ["mpicc", "mpicxx mpic++ mpiCC", "mpifort mpif90 mpif77"]),
    (Family::IntelMpi, ["mpiicx mpiicc mpigcc", "mpiicpx mpiicpc mpigxx", "mpiifx mpiifort mpifc"]),
];

/// Whether the file has this name, perhaps with a target and a version, as in `x86_64-linux-gnu-gcc-13`.
fn is_named(word: &OsStr, name: &str) -> bool {
    let file = Path::new(word).file_name().unwrap_or_default().to_string_lossy();
    let file = file.trim_end_matches(".openmpi").trim_end_matches(".mpich");
    let is_version = |end: &str| end.chars().all(|c| c.is_ascii_digit() || c == '.' || c == '-');
    file.rsplit_once(name)
        .is_some_and(|(start, end)| (start.is_empty() || start.ends_with('-')) && is_version(end))
}

/// Whether `word` is a program with one of these names.
pub fn is_program(word: &OsStr, names: &[&str]) -> bool {
    !word.as_encoded_bytes().starts_with(b"-")
        && names.iter().any(|name| is_named(word, name))
        && which::which(word).is_ok()
}

/// `None` for a flag or an input.
pub fn identify(word: &OsStr) -> Option<(Family, Language)> {
    NAMES.iter().find_map(|&(family, names)| {
        let mut lists = [Language::C, Language::Cxx, Language::Fortran].into_iter().zip(names);
        let (language, _) = lists.find(|(_, names)| is_program(word, &Vec::from_iter(names.split(' '))))?;
        Some((family, language))
    })
}

/// Whether `word` is `mpicc` or one of its kin, under the names that every MPI has.
pub fn is_mpi_wrapper(word: &OsStr) -> bool {
    matches!(identify(word), Some((Family::Mpi, _)))
}
