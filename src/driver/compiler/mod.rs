//! Finding a Clang or a Flang that can load the plugins.

pub mod conda;
mod fit;

use crate::driver::kind::Language;
use crate::driver::search;
use anyhow::{Context, Result, anyhow};
use std::env;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use typeart_layout::llvm::{FLANG_AND_MLIR, SUPPORTED, package_prefixes};
use typeart_options::Options;

/// The major versions that this build has plugins for, the preferred one first.
pub const BUILT: &[u32] = include!(concat!(env!("OUT_DIR"), "/versions.rs"));

#[derive(Clone, Debug)]
pub struct Compiler {
    pub program: PathBuf,
    /// The major version. Under `TYPEART_WRAPPER=OFF` it is 0 for a program that the user chose.
    pub version: u32,
}

/// The compiler that a command needs.
#[derive(Clone)]
pub struct Wanted {
    language: Language,
    versions: RangeInclusive<u32>,
}

impl Wanted {
    pub fn of(language: Language) -> Self {
        let versions =
            if language == Language::Fortran { FLANG_AND_MLIR..=FLANG_AND_MLIR } else { SUPPORTED };
        Self { language, versions }
    }

    /// A Clang that reads the IR which MLIR is lowered to.
    pub fn for_mlir(language: Language) -> Self {
        Self { language, versions: FLANG_AND_MLIR..=FLANG_AND_MLIR }
    }

    /// As messages have it, as `--version` and packages have it, and the option that chooses one.
    fn names(&self) -> (&'static str, &'static str, &'static str) {
        if self.language == Language::Fortran {
            ("Flang", "flang", "flang")
        } else {
            ("Clang", "clang", "compiler")
        }
    }

    fn built(&self) -> impl Iterator<Item = u32> {
        BUILT.iter().copied().filter(|version| self.versions.contains(version))
    }

    fn fix(&self) -> String {
        let (title, name, option) = self.names();
        let mut built: Vec<_> = self.built().map(|version| version.to_string()).collect();
        let Some(best) = built.first().cloned() else {
            return format!("install typeart again where LLVM {} and its headers are", self.versions.start());
        };
        built.sort();
        format!(
            "load or install {title} {} (apt install {name}-{best}, or from conda-forge), or name it with --typeart-{option}=PATH",
            built.join(" or ")
        )
    }

    /// In the order of PATH, so that a module or an environment wins over the system. Those beside the wrappers and in
    /// the distributions' own folders come last.
    pub fn candidates(&self) -> impl Iterator<Item = PathBuf> + use<> {
        let name = if self.language == Language::Cxx { "clang++" } else { self.names().1 };
        let numbered = SUPPORTED.rev().filter(|&it| it != FLANG_AND_MLIR).map(|it| format!("{name}-{it}"));
        let names: Vec<_> =
            [format!("{name}-{FLANG_AND_MLIR}"), name.into()].into_iter().chain(numbered).collect();
        let mut folders: Vec<_> = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
        folders.extend(env::current_exe().ok().and_then(|own| Some(own.parent()?.into())));
        folders.extend(self.built().flat_map(package_prefixes).map(|prefix| prefix.join("bin")));
        let paths = folders.into_iter().flat_map(move |folder| {
            let folder = if folder.as_os_str().is_empty() { ".".into() } else { folder };
            names.iter().map(|name| folder.join(name)).collect::<Vec<_>>()
        });
        paths.filter(|path| path.exists()).flat_map(search::programs)
    }

    /// The error says what the program is, and why that will not do.
    pub fn examine(&self, program: PathBuf, loads_plugins: bool) -> Result<Compiler> {
        let version = fit::version(self, &program, loads_plugins)
            .map_err(|reason| anyhow!("{} {reason:#}", program.display()))?;
        Ok(Compiler { program, version })
    }

    pub fn find(&self, options: &Options) -> Result<Compiler> {
        let (title, _, option) = self.names();
        let chosen = if self.language == Language::Fortran { &options.flang } else { &options.compiler };
        if let Some(name) = chosen {
            let variable = option.to_uppercase();
            let missing = || {
                format!(
                    "cannot find the compiler '{}': correct --typeart-{option} or TYPEART_{variable}",
                    name.display()
                )
            };
            match search::chosen(name).ok().with_context(missing)? {
                Some(program) if !options.wrapper => return Ok(Compiler { program, version: 0 }),
                Some(program) => {
                    return self.examine(program, true).map_err(|why| anyhow!("{why}: {}", self.fix()));
                }
                None => {}
            }
        }
        let mut first = None;
        for program in self.candidates() {
            match self.examine(program, options.wrapper) {
                Ok(compiler) => return Ok(compiler),
                Err(why) => {
                    tracing::info!("{why}");
                    first.get_or_insert(format!(" ({why})"));
                }
            }
        }
        Err(anyhow!("cannot find a {title} that fits{}: {}", first.unwrap_or_default(), self.fix()))
    }
}
