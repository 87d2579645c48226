//! Finds LLVM, for the build scripts of the root package and of the pass.

use anyhow::{Context, Result, ensure};
use std::path::Path;
use std::process::Command;

const PREFIX: &str = "LLVM_SYS_221_PREFIX";

/// Returns the standard output.
pub fn run(command: &mut Command) -> Result<String> {
    let name = command.get_program().to_string_lossy().into_owned();
    let output = command.output().with_context(|| format!("cannot run {name}"))?;
    ensure!(output.status.success(), "{name} failed:\n{}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

pub fn llvm_config(flag: &str) -> Result<String> {
    println!("cargo::rerun-if-env-changed={PREFIX}");
    let program = std::env::var_os(PREFIX).map(|prefix| Path::new(&prefix).join("bin/llvm-config"));
    run(Command::new(program.unwrap_or("llvm-config-22".into())).arg(flag))
        .with_context(|| format!("LLVM 22 was not found: run scripts/setup, or set {PREFIX}"))
}
