//! A wrapper as a launcher, as in `CMAKE_C_COMPILER_LAUNCHER`: its first argument is then a compiler.

use crate::driver::compiler::Wanted;
use crate::driver::compiler_names::{self, Family, is_program};
use crate::driver::cray::Cray;
use crate::driver::kind::{Language, Wrapper};
use crate::driver::search;
use std::ffi::OsString;
use std::path::PathBuf;
use typeart_options::Options;

const CACHES: &[&str] = &["ccache", "sccache"];

pub struct Launcher {
    pub cache: Option<PathBuf>,
    /// The build's compiler, unless that is a wrapper of ours.
    compiler: Option<PathBuf>,
    pub cray: Option<Cray>,
    family: Family,
    language: Language,
}

impl Launcher {
    /// Removes the compiler, and a cache before it, from the front of `arguments`.
    pub fn take(arguments: &mut Vec<OsString>) -> Option<Self> {
        let is_cached = is_program(arguments.first()?, CACHES);
        let (family, language) = compiler_names::identify(arguments.get(usize::from(is_cached))?)?;
        let cache = is_cached.then(|| arguments.remove(0).into());
        let compiler = search::programs(arguments.remove(0)).next();
        let cray = compiler.as_deref().and_then(Cray::ask);
        // Cray's `cc` may say that it is a Clang.
        let family = if cray.is_some() { Family::Vendor } else { family };
        Some(Self { cache, compiler, cray, family, language })
    }

    /// The build's compiler, if the command is left to it because the wrapper is off.
    pub fn plain_compiler(&self, wrapper: Wrapper, options: &Options) -> Option<PathBuf> {
        let chosen = if self.language == Language::Fortran { &options.flang } else { &options.compiler };
        let adds_flags = matches!(wrapper, Wrapper::Mpi | Wrapper::Hip);
        self.compiler.clone().filter(|_| !options.wrapper && chosen.is_none() && !adds_flags)
    }

    /// Points `options` at the build's compiler if that is an MPI wrapper, or a Clang or Flang that loads our plugins.
    /// Any other, such as `g++`, only decides the language, and our usual compiler runs in its place.
    pub fn choose(&self, wrapper: Wrapper, options: &mut Options) -> (Wrapper, Language) {
        let (language, compiler) = (self.language, self.compiler.clone());
        match self.family {
            Family::Mpi | Family::IntelMpi => {
                let option = match language {
                    Language::C => &mut options.mpicc,
                    Language::Cxx => &mut options.mpicxx,
                    Language::Fortran => &mut options.mpifort,
                };
                *option = compiler.or(option.take());
                return (Wrapper::Mpi, language);
            }
            Family::Vendor => {}
            Family::Common => {
                let option =
                    if language == Language::Fortran { &mut options.flang } else { &mut options.compiler };
                let fitting = || Some(Wanted::of(language).examine(compiler?, true).ok()?.program);
                *option = option.take().or_else(fitting);
            }
        }
        match wrapper {
            Wrapper::Mpi => (wrapper, language),
            Wrapper::Hip if language != Language::Fortran => (wrapper, language),
            _ => (Wrapper::of_language(language), language),
        }
    }
}
