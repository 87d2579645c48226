//! Builds the pass and the front-end plugin for one version of LLVM. The pass's Rust code is the same for all.
//!
//! Neither is linked to LLVM: its symbols come from the process that loads them. They are all bound at once, so a
//! compiler that lacks one refuses the plugin, and does not end in the middle of some later file.

use crate::llvm::{Llvm, run};
use crate::stage::Stage;
use anyhow::Result;
use std::fs;
use std::hash::Hash;
use std::path::{Path, PathBuf};
use std::process::Command;
use typeart_layout::track::CONSTANTS;
use typeart_layout::{frontend, llvm};

const FRONTEND: &str = "src/instrument/frontend";
const SHIM: &str = "src/instrument/llvm";
const DEVICE_RUNTIME: &str = "src/instrument/device/track/runtime.cl";
const DEVICE_TRIPLES: &[(&str, &str)] =
    &[("spirv64", "spirv64"), ("nvptx64", "nvptx64-nvidia-cuda"), ("amdgcn", "amdgcn-amd-amdhsa")];

pub struct Objects {
    major: u32,
    frontend: PathBuf,
    shim: PathBuf,
}

/// The header with the names that the front end takes from `layout`. scripts/lint finds it here too.
pub fn write_names(stage: &Stage) -> Result<()> {
    fs::create_dir_all(stage.cache.join("include"))?;
    Ok(fs::write(stage.cache.join("include").join(frontend::HEADER), frontend::header())?)
}

/// Returns the folder of the bitcode files.
fn device_runtimes(stage: &Stage, llvm: &Llvm) -> Result<PathBuf> {
    let folder = stage.cache.join(format!("device-{}", llvm.major));
    fs::create_dir_all(&folder)?;
    for (target, triple) in DEVICE_TRIPLES {
        run(llvm
            .tool("clang")
            .args(["-target", triple, "-cl-std=CL1.2", "-O2", "-nogpulib", "-Wall", "-Werror", "-emit-llvm"])
            // Not every consumer of SPIR-V takes the vectors and tables that these would make.
            .args(["-fno-vectorize", "-fno-slp-vectorize", "-fno-jump-tables"])
            .args(CONSTANTS.iter().map(|(name, value)| format!("-D{name}={value}UL")))
            .args(["-c", DEVICE_RUNTIME, "-o"])
            .arg(folder.join(format!("{target}.bc"))))?;
    }
    Ok(folder)
}

/// LLVM's headers are slow to compile, so the object is kept under a hash of all that it is made from: the C++ files
/// beside the source, and the `generated` ones.
fn object(stage: &Stage, llvm: &Llvm, source: &Path, generated: &Path) -> Result<PathBuf> {
    let mut hash = xxhash_rust::xxh3::Xxh3::new();
    (stage.llvm, llvm).hash(&mut hash);
    for folder in [source.with_file_name(""), generated.into()] {
        for entry in walkdir::WalkDir::new(folder).min_depth(1).sort_by_file_name() {
            let path = entry?.into_path();
            if path.extension().is_some_and(|extension| extension != "rs") {
                hash.update(&fs::read(path)?);
            }
        }
    }
    let name = format!("plugin-{:016x}.o", hash.digest());
    let (fresh, kept) = (stage.work.join(&name), stage.cache.join(&name));
    if !kept.exists() {
        run(stage
            .llvm
            .tool("clang++")
            .args(["-std=c++17", "-O2", "-DNDEBUG", "-fno-rtti", "-fno-exceptions", "-fPIC"])
            .args(["-ffunction-sections", "-fvisibility-inlines-hidden"])
            .arg(format!("-DTYPEART_VERSION=\"{}\"", env!("CARGO_PKG_VERSION")))
            .arg(format!("--embed-dir={}", generated.display()))
            // Ahead of the builder's own headers, which a configuration file may name with -isystem.
            .args(["-I".as_ref(), llvm.prefix.join("include").as_path(), "-I".as_ref(), generated])
            .args(["-c".as_ref(), source, "-o".as_ref(), &fresh]))?;
        fs::rename(fresh, &kept)?;
    }
    Ok(kept)
}

pub fn compile(stage: &Stage, llvm: &Llvm) -> Result<Objects> {
    Ok(Objects {
        major: llvm.major,
        shim: object(stage, llvm, &Path::new(SHIM).join("shim.cpp"), &device_runtimes(stage, llvm)?)?,
        frontend: object(stage, llvm, &Path::new(FRONTEND).join("plugin.cpp"), &stage.cache.join("include"))?,
    })
}

impl Objects {
    /// `pass` is the archive of the pass's Rust code.
    pub fn link(&self, stage: &Stage, pass: &Path) -> Result<()> {
        let linker = |name: &str| {
            let mut command: Command = stage.llvm.tool("clang++");
            command.args(["-shared", "-Wl,-z,now,--gc-sections,--strip-debug,--as-needed", "-o"]);
            command.arg(stage.lib.join("typeart").join(llvm::plugin(name, self.major)));
            command
        };
        run(linker("frontend").arg("-s").arg(&self.frontend))?;
        let script = stage.work.join("pass.map");
        fs::write(&script, "{ global: llvmGetPassPluginInfo; local: *; };\n")?;
        run(linker("pass")
            .args(["-Xlinker", "--version-script", "-Xlinker"])
            .args([&script, &self.shim, pass])
            .args(["-lpthread", "-ldl"]))?;
        Ok(())
    }
}
