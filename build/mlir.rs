//! Builds the MLIR stage where there is an MLIR, as a program that is linked to the shared library.

use crate::llvm::{Llvm, run};
use crate::stage::Stage;
use anyhow::{Result, bail, ensure};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};
use typeart_layout::llvm::FLANG_AND_MLIR;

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

fn compile(stage: &Stage, llvm: &Llvm) -> Result<()> {
    let lib = &llvm.prefix.join("lib");
    let (cache, program) = (&stage.cache, &stage.lib.join("typeart/mlir"));
    let (target, bin) = (env::var("TARGET")?, llvm.prefix.join("bin"));
    run(Command::new("sh")
        .args(["build/tools/cargo-mlir", "build"])
        .arg(&bin)
        .args([target.as_ref(), cache.as_os_str()])
        .env_remove("RUSTC_WORKSPACE_WRAPPER"))?;
    let (archive, kept) = (cache.join(target).join("mlir/libtypeart_mlir.a"), cache.join("mlir-stage"));
    let time = |path: &Path| fs::metadata(path).and_then(|file| file.modified()).ok();
    if time(&kept) <= time(&archive) {
        run(stage
            .llvm
            .tool("clang++")
            // MLIR's libraries may need a newer C library than the sysroot that an archive is linked against.
            .args(["-s", "-Wl,--allow-shlib-undefined,--gc-sections,--as-needed,-u,main,--start-group"])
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

/// Leaves the program out if the stage is off, or if it is not demanded and cannot be built.
pub fn build(stage: &Stage, all: &[Llvm]) -> Result<()> {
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
    let mut fitting = all.iter().filter(|llvm| llvm.major == FLANG_AND_MLIR);
    let has_mlir = |llvm: &&Llvm| {
        ["lib/libMLIR.so", "include/mlir-c/IR.h"].iter().all(|it| llvm.prefix.join(it).exists())
    };
    let Some(llvm) = fitting.clone().find(has_mlir) else {
        ensure!(
            !is_demanded,
            "{SWITCH} is on, but there is no shared MLIR: install libmlir-{FLANG_AND_MLIR}-dev"
        );
        fitting
            .next()
            .inspect(|llvm| println!("cargo::rerun-if-changed={}", llvm.prefix.join("include").display()));
        return Ok(());
    };
    println!("cargo::rustc-env=TYPEART_BUILD_MLIR_LIB={}", llvm.prefix.join("lib").display());
    compile(stage, llvm).or_else(|error| {
        println!("cargo::warning=the MLIR stage is left out, since it does not build; {SWITCH}=on shows why");
        if is_demanded { Err(error) } else { Ok(()) }
    })
}
