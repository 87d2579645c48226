//! Builds what `typeart` carries: the runtime, the plugins for each LLVM, and the MLIR stage.

use crate::llvm::{self, Llvm, run};
use crate::{mlir, plugins, runtime};
use anyhow::Result;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, thread};

const SOURCES: &[&str] =
    &["Cargo.lock", "src/layout", "src/options", "src/stacks", "src/runtime", "src/instrument"];

pub struct Stage<'a> {
    /// Shared by all profiles and by clippy, so that each of them does not build the libraries again.
    pub cache: PathBuf,
    pub work: PathBuf,
    pub lib: PathBuf,
    /// Has the compiler and the tools for objects.
    pub llvm: &'a Llvm,
}

impl Stage<'_> {
    /// Builds a package's static library, and returns its path.
    pub fn cargo(&self, package: &str, profile: &str, flags: &[&str]) -> Result<PathBuf> {
        let llvm: Vec<_> = self.llvm.version.split('.').take(2).collect();
        let revision = run(Command::new("git").args(["--git-dir=.git", "rev-parse", "--short=10", "HEAD"]));
        let target = env::var("TARGET")?;
        run(Command::new(env::var("CARGO")?)
            .args(["rustc", "--lib", "--locked", "--package", package])
            .args(["--profile", profile, "--target", &target, "--target-dir"])
            .arg(&self.cache)
            .arg("--")
            .args(flags)
            .env_remove("RUSTC_WORKSPACE_WRAPPER")
            .env("TYPEART_BUILD_LLVM_VERSION", llvm.join("."))
            .env("TYPEART_BUILD_REVISION", revision.as_deref().unwrap_or("N/A")))?;
        Ok(self.cache.join(target).join(profile).join(format!("lib{}.a", package.replace('-', "_"))))
    }
}

/// Returns a folder that holds `lib/` as it is installed.
pub fn stage(out_dir: &Path) -> Result<PathBuf> {
    SOURCES.iter().for_each(|path| println!("cargo::rerun-if-changed={path}"));
    let all = llvm::find()?;
    let distinct: Vec<_> = all.chunk_by(|a, b| a.major == b.major).map(|same| &same[0]).collect();
    let majors: Vec<_> = distinct.iter().map(|llvm| llvm.major).collect();
    fs::write(out_dir.join("versions.rs"), format!("&{majors:?}"))?;
    let work = out_dir.join("stage");
    if work.exists() {
        fs::remove_dir_all(&work)?;
    }
    let prefix = work.join("prefix");
    let stage = &Stage {
        // OUT_DIR is TARGET/PROFILE/build/PACKAGE/out.
        cache: out_dir.ancestors().nth(4).unwrap_or(out_dir).join("stage"),
        work,
        lib: prefix.join("lib"),
        llvm: &all[0],
    };
    fs::create_dir_all(stage.lib.join("typeart"))?;
    plugins::write_names(stage)?;
    thread::scope(|scope| {
        let compiles: Vec<_> =
            distinct.iter().map(|llvm| scope.spawn(|| plugins::compile(stage, llvm))).collect();
        let mlir = scope.spawn(|| mlir::build(stage, &all));
        runtime::build(stage)?;
        let pass = stage.cargo("typeart-instrument", "release", &[])?;
        for compile in compiles {
            compile.join().expect("compiling the plugins does not panic")?.link(stage, &pass)?;
        }
        mlir.join().expect("building the MLIR stage does not panic")
    })?;
    Ok(prefix)
}
