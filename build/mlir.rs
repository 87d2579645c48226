//! Builds the MLIR stage where there is an MLIR, as a program that is linked to the shared library.

use crate::llvm::{llvm_config, run};
use anyhow::{Result, bail, ensure};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

const SWITCH: &str = "TYPEART_BUILD_MLIR";
const SOURCES: &[&str] = &["src/mlir", "build/tools"];

/// Distributions have the C interface only as archives, which call into the shared library.
fn c_interface(lib: &Path) -> Result<Vec<PathBuf>> {
    if lib.join("libMLIR-C.so").exists() {
        return Ok(vec![lib.join("libMLIR-C.so")]);
    }
    let mut archives = fs::read_dir(lib)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    archives.retain(|path| {
        path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"libMLIRCAPI"))
    });
    archives.sort();
    Ok(archives)
}

fn compile(cache: &Path, lib: &Path, program: &Path) -> Result<()> {
    let (target, bin) = (env::var("TARGET")?, PathBuf::from(llvm_config("--bindir")?));
    run(Command::new("sh")
        .args(["build/tools/cargo-mlir", "build"])
        .arg(&bin)
        .args([target.as_ref(), cache.as_os_str()])
        .env_remove("RUSTC_WORKSPACE_WRAPPER"))?;
    let (archive, kept) = (cache.join(target).join("mlir/libtypeart_mlir.a"), cache.join("mlir-stage"));
    let time = |path: &Path| fs::metadata(path).and_then(|file| file.modified()).ok();
    if time(&kept) <= time(&archive) {
        run(Command::new(bin.join("clang++"))
            .args(["-s", "-Wl,--gc-sections,--as-needed,-u,main,--start-group"])
            .arg(&archive)
            .args(c_interface(lib)?)
            .args(["-Wl,--end-group", "-lMLIR", "-lLLVM", "-lpthread", "-ldl", "-L"])
            .arg(lib)
            .args(["-Xlinker", "-rpath", "-Xlinker"])
            .arg(lib)
            .arg("-o")
            .arg(program))?;
        fs::copy(program, &kept)?;
    }
    fs::copy(kept, program)?;
    Ok(())
}

/// Leaves `program` absent if the stage is off, or if it is not demanded and cannot be built.
pub fn build(cache: &Path, program: &Path) -> Result<()> {
    println!("cargo::rerun-if-env-changed={SWITCH}");
    println!("cargo::rustc-check-cfg=cfg(mlir_is_off)");
    let is_demanded = match &*env::var(SWITCH).unwrap_or_default().to_lowercase() {
        "off" | "false" | "no" | "0" => {
            println!("cargo::rustc-cfg=mlir_is_off");
            return Ok(());
        }
        "on" | "true" | "yes" | "1" => true,
        "" => false,
        other => bail!("{SWITCH} must be on or off, not '{}'", other.escape_debug()),
    };
    SOURCES.iter().for_each(|path| println!("cargo::rerun-if-changed={path}"));
    let (lib, include) = (PathBuf::from(llvm_config("--libdir")?), llvm_config("--includedir")?);
    if !lib.join("libMLIR.so").exists() || !Path::new(&include).join("mlir-c/IR.h").exists() {
        ensure!(
            !is_demanded,
            "{SWITCH} is on, but {} has no shared MLIR: install libmlir-22-dev",
            lib.display()
        );
        println!("cargo::rerun-if-changed={include}");
        return Ok(());
    }
    println!("cargo::rustc-env=TYPEART_BUILD_MLIR_LIB={}", lib.display());
    compile(cache, &lib, program).or_else(|error| {
        println!("cargo::warning=the MLIR stage is left out, since it does not build; {SWITCH}=on shows why");
        if is_demanded { Err(error) } else { Ok(()) }
    })
}
