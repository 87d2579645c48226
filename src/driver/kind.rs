//! What a wrapper's name says: which compiler it replaces, and for which language.

use std::path::Path;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wrapper {
    Clang,
    Flang,
    Hip,
    Mpi,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    C,
    Cxx,
    Fortran,
}

impl Wrapper {
    /// The one that compiles a language by itself.
    pub(super) fn of_language(language: Language) -> Self {
        if language == Language::Fortran { Self::Flang } else { Self::Clang }
    }
}

impl Language {
    /// C or C++, by a compiler's name.
    pub(super) fn of_program(program: &Path) -> Self {
        let name = program.file_name().unwrap_or_default().to_string_lossy();
        if ["++", "cxx", "mpiCC", "icp"].iter().any(|mark| name.contains(mark)) { Self::Cxx } else { Self::C }
    }
}
