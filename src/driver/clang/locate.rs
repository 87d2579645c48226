//! Finding a Clang that can load the plugins.

use crate::driver::kind::Language;
use crate::driver::{job, search};
use anyhow::{Context, Result, bail};
use std::path::{Path, PathBuf};
use typeart_options::Options;

/// Plugins load only into the major version that they were built for.
pub const VERSION: u32 = 22;

pub fn find(language: Language, options: &Options) -> Result<PathBuf> {
    let fix = || format!("install it (apt install clang-{VERSION}), or name it with --typeart-compiler=PATH");
    if let Some(name) = &options.compiler {
        let missing = || {
            format!(
                "cannot find the compiler '{}': correct --typeart-compiler or TYPEART_COMPILER",
                name.display()
            )
        };
        if let Some(clang) = search::chosen(name).ok().with_context(missing)? {
            if options.wrapper && !is_supported(&clang) {
                bail!("{}, and typeart needs Clang {VERSION}: {}", describe(&clang), fix());
            }
            return Ok(clang);
        }
    }
    let name = if language == Language::C { "clang" } else { "clang++" };
    let names = [format!("{name}-{VERSION}"), name.into(), format!("/usr/lib/llvm-{VERSION}/bin/{name}")];
    let candidates = || names.iter().flat_map(search::programs);
    candidates().find(|clang| is_supported(clang)).with_context(|| {
        let other = candidates().next().map(|other| format!(" ({})", describe(&other))).unwrap_or_default();
        format!("cannot find Clang {VERSION}{other}: {}", fix())
    })
}

fn describe(program: &Path) -> String {
    let what =
        asked_version(program, "clang").map_or("not Clang".into(), |version| format!("Clang {version}"));
    format!("{} is {what}", program.display())
}

/// Running `--version` takes many times as long as all else that a wrapper does. So it is only for a program
/// whose files do not show its version, such as a script or a link to ccache.
pub fn is_supported(program: &Path) -> bool {
    has_resource_folder(program, &["clang", "clang++"]) || asked_version(program, "clang") == Some(VERSION)
}

/// Clang keeps its own headers beside its program, in a folder named for its version.
pub fn has_resource_folder(program: &Path, names: &[&str]) -> bool {
    let real = program.canonicalize().unwrap_or_default();
    let is_named = |name: &str| real.ends_with(name) || real.ends_with(format!("{name}-{VERSION}"));
    let has_headers = |lib: &str| real.with_file_name(format!("../{lib}/clang/{VERSION}/include")).is_dir();
    names.iter().copied().any(is_named) && ["lib", "lib64"].into_iter().any(has_headers)
}

/// The major version in the output of `--version`, after `NAME version`.
pub fn asked_version(program: &Path, name: &str) -> Option<u32> {
    job::answer(program, "--version")?
        .split_once(&format!("{name} version "))?
        .1
        .split('.')
        .next()?
        .parse()
        .ok()
}
