//! A wrapper as a launcher, as in `CMAKE_C_COMPILER_LAUNCHER`: its first argument is then a compiler.

use crate::driver::kind::{Language, Wrapper};
use crate::driver::{clang, search};
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use typeart_options::Options;

const CACHES: &[&str] = &["ccache", "sccache"];
const COMPILERS: &[&str] = &["cc", "c++", "gcc", "g++", "clang", "clang++"];
const MPI_WRAPPERS: &[&str] = &["mpicc", "mpicxx", "mpic++", "mpiCC"];

pub struct Launcher {
    pub cache: Option<PathBuf>,
    compiler: PathBuf,
}

/// Whether `word` is a program with one of these names, perhaps with a target and a version, as in
/// `x86_64-linux-gnu-gcc-13`.
pub fn is_program(word: &OsStr, names: &[&str]) -> bool {
    let name = Path::new(word).file_name().unwrap_or_default().to_string_lossy();
    let name = name.trim_end_matches(".openmpi").trim_end_matches(".mpich");
    let name = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.' || c == '-');
    !word.as_encoded_bytes().starts_with(b"-")
        && name.rsplit('-').next().is_some_and(|name| names.contains(&name))
        && which::which(word).is_ok()
}

pub fn is_mpi_wrapper(word: &OsStr) -> bool {
    is_program(word, MPI_WRAPPERS)
}

impl Launcher {
    /// Removes the compiler, and a cache before it, from the front of `arguments`.
    pub fn take(arguments: &mut Vec<OsString>) -> Option<Self> {
        let is_cached = is_program(arguments.first()?, CACHES);
        let compiler = arguments.get(usize::from(is_cached))?;
        if !is_program(compiler, COMPILERS) && !is_mpi_wrapper(compiler) {
            return None;
        }
        let cache = is_cached.then(|| arguments.remove(0).into());
        Some(Self { cache, compiler: arguments.remove(0).into() })
    }

    /// Points `options` at the build's compiler if that is a supported Clang or an MPI wrapper. Any other,
    /// such as `g++`, only decides the language, and our usual Clang runs in its place.
    pub fn choose(&self, wrapper: Wrapper, options: &mut Options) -> (Wrapper, Language) {
        let language = Language::of_program(&self.compiler);
        let real = search::programs(&self.compiler).next();
        if is_mpi_wrapper(self.compiler.as_ref()) {
            let option = if language == Language::C { &mut options.mpicc } else { &mut options.mpicxx };
            *option = real.or(option.take());
            return (Wrapper::Mpi, language);
        }
        if options.compiler.is_none() {
            options.compiler = real.filter(|real| !options.wrapper || clang::is_supported(real));
        }
        (wrapper, language)
    }
}
