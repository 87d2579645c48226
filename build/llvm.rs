//! Finds the installations of LLVM to build plugins for. One needs Clang, and the headers of Clang and LLVM.

use anyhow::{Context, Result, ensure};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};
use typeart_layout::llvm::{FLANG_AND_MLIR, SUPPORTED};

/// Lists the prefixes as PATH does, in place of the search.
const CHOSEN: &str = "TYPEART_BUILD_LLVM";
/// One more prefix for the search.
const HINT: &str = "LLVM_SYS_221_PREFIX";

/// Returns the standard output.
pub fn run(command: &mut Command) -> Result<String> {
    let name = command.get_program().to_string_lossy().into_owned();
    let output = command.output().with_context(|| format!("cannot run {name}"))?;
    ensure!(output.status.success(), "{name} failed:\n{}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

#[derive(Hash)]
pub struct Llvm {
    pub prefix: PathBuf,
    pub major: u32,
    /// Such as `22.1.8`.
    pub version: String,
}

impl Llvm {
    fn at(prefix: &Path) -> Result<Self> {
        let has = |file: &str| {
            let path = prefix.join(file);
            path.exists().then_some(path).with_context(|| format!("{} has no {file}", prefix.display()))
        };
        has("include/clang/AST/ASTContext.h")?;
        has("include/llvm/Config/llvm-config.h")?;
        let version = run(Command::new(has("bin/clang")?).arg("-dumpversion"))?;
        let major = typeart_layout::llvm::release(&version).filter(|major| SUPPORTED.contains(major));
        let major = major.with_context(|| format!("{} has LLVM {version}", prefix.display()))?;
        Ok(Self { prefix: prefix.into(), major, version })
    }

    pub fn tool(&self, name: &str) -> Command {
        Command::new(self.prefix.join("bin").join(name))
    }
}

/// The prefixes of the Clangs on PATH, and those of Debian's and Red Hat's packages.
fn likely_prefixes() -> Vec<PathBuf> {
    let names = ["llvm-config".into(), "clang".into()].into_iter();
    let names = names.chain(SUPPORTED.map(|major| format!("clang-{major}")));
    let programs = names.flat_map(which::which_all).flatten().flat_map(fs::canonicalize);
    let on_path = programs.filter_map(|program| Some(program.parent()?.parent()?.into()));
    let packages = SUPPORTED.flat_map(typeart_layout::llvm::package_prefixes);
    env::var_os(HINT).map(PathBuf::from).into_iter().chain(on_path).chain(packages).collect()
}

/// In the order of their versions, of which one may come twice. The first has the tools that build everything.
pub fn find() -> Result<Vec<Llvm>> {
    [CHOSEN, HINT].iter().for_each(|name| println!("cargo::rerun-if-env-changed={name}"));
    let range = format!("LLVM {} to {}", SUPPORTED.start(), SUPPORTED.end());
    let mut found: Vec<_> = match env::var_os(CHOSEN).filter(|list| !list.is_empty()) {
        Some(list) => {
            let all: Result<_> = env::split_paths(&list).map(|prefix| Llvm::at(&prefix)).collect();
            all.with_context(|| format!("{CHOSEN} must list prefixes of {range}"))?
        }
        None => likely_prefixes().iter().flat_map(|prefix| Llvm::at(prefix)).collect(),
    };
    ensure!(
        !found.is_empty(),
        "found no {range} with Clang and its headers: load one, run scripts/setup, or set {CHOSEN} to its prefix"
    );
    found.sort_by_key(|llvm| (llvm.major != FLANG_AND_MLIR, llvm.major));
    found
        .iter()
        .for_each(|llvm| println!("cargo::rerun-if-changed={}", llvm.prefix.join("bin/clang").display()));
    Ok(found)
}
