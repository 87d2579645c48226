//! Compiles the C++ shim, the device runtime for each target, and the built-in declarations.

#[path = "../../build/llvm.rs"]
mod llvm;

use llvm::{llvm_config, run};
use std::path::Path;
use std::process::Command;
use typeart_layout::api::{self, catalogue::Catalogue};
use typeart_layout::track::CONSTANTS;

const DECLARATIONS: &str = "../../share/api";
const DEVICE_RUNTIME: &str = "device/track/runtime.cl";

fn device_runtime(target: &str, triple: &str) -> anyhow::Result<()> {
    run(Command::new(llvm_config("--bindir")? + "/clang")
        .args([
            "-target",
            triple,
            "-cl-std=CL1.2",
            "-O2",
            "-nogpulib",
            "-Wall",
            "-Werror",
            "-emit-llvm",
            "-c",
        ])
        // Not every consumer of SPIR-V takes the vectors and tables that these would make.
        .args(["-fno-vectorize", "-fno-slp-vectorize", "-fno-jump-tables"])
        .args(CONSTANTS.iter().map(|(name, value)| format!("-D{name}={value}UL")))
        .args([DEVICE_RUNTIME, "-o"])
        .arg(Path::new(&std::env::var("OUT_DIR")?).join(format!("{target}.bc"))))?;
    Ok(())
}

fn declarations() -> anyhow::Result<()> {
    let mut paths =
        std::fs::read_dir(DECLARATIONS)?.map(|file| Ok(file?.path())).collect::<anyhow::Result<Vec<_>>>()?;
    paths.sort();
    let mut all = Vec::new();
    for path in paths {
        let text = std::fs::read_to_string(&path)?;
        all.extend(api::read(&text).map_err(|error| anyhow::anyhow!("{}:{error}", path.display()))?);
    }
    Ok(std::fs::write(Path::new(&std::env::var("OUT_DIR")?).join("declarations"), Catalogue::encode(all))?)
}

fn main() -> anyhow::Result<()> {
    println!("cargo::rerun-if-changed={DECLARATIONS}");
    declarations()?;
    println!("cargo::rerun-if-changed=llvm/shim.cpp");
    println!("cargo::rerun-if-changed={DEVICE_RUNTIME}");
    device_runtime("spirv64", "spirv64")?;
    device_runtime("nvptx64", "nvptx64-nvidia-cuda")?;
    device_runtime("amdgcn", "amdgcn-amd-amdhsa")?;
    cc::Build::new()
        .cpp(true)
        .compiler(llvm_config("--bindir")? + "/clang++")
        .std("c++17")
        .flags(["-fno-rtti", "-fno-exceptions", "-DNDEBUG", "-isystem", &llvm_config("--includedir")?])
        .debug(false)
        .file("llvm/shim.cpp")
        .try_compile("shim")?;
    Ok(())
}
