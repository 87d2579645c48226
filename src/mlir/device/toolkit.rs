//! Shows MLIR the vendors' files. It reads their folders from the environment, in each vendor's own layout.

use super::target::{Family, Target};
use crate::request::Request;
use crate::source::{Result, fail};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

const DEBIAN_ROCM_LIBRARIES: &str = "/usr/lib/x86_64-linux-gnu/amdgcn/bitcode";

fn variables(names: &[&str]) -> impl Iterator<Item = PathBuf> {
    names.iter().filter_map(env::var_os).filter(|value| !value.is_empty()).map(PathBuf::from)
}

fn set(name: &str, folder: &Path) {
    // SAFETY: the only other thread waits for this one to end.
    unsafe { env::set_var(name, folder) };
}

/// MLIR would go on to make code for no processor, so this asks Clang. True if that cannot be done.
pub fn knows(target: Target) -> bool {
    let mut clang = Command::new(concat!(env!("TYPEART_BUILD_LLVM_BIN"), "/clang"));
    clang.args(["-cc1", "-E", "/dev/null", "-triple", target.name(), "-target-cpu", &target.chip()]);
    target.family == Family::Spirv || clang.output().map_or(true, |answer| answer.status.success())
}

pub fn find_cuda(request: &Request) {
    let path = env::var_os("PATH").unwrap_or_default();
    let programs = env::split_paths(&path).filter_map(|folder| folder.join("ptxas").canonicalize().ok());
    let mut folders = variables(&["CUDA_PATH", "CUDA_HOME", "CUDA_ROOT"])
        .chain(programs.filter_map(|ptxas| Some(ptxas.parent()?.parent()?.into())))
        .chain(["/usr/local/cuda", "/usr/lib/cuda"].map(PathBuf::from));
    let found =
        request.cuda.clone().or_else(|| folders.find(|folder| folder.join("nvvm/libdevice").is_dir()));
    set("CUDA_ROOT", &found.unwrap_or_default());
}

/// Whether this is PTX that calls into CUDA's math library without holding it.
pub fn lacks_libdevice(code: &[u8]) -> bool {
    String::from_utf8_lossy(code)
        .lines()
        .any(|line| line.starts_with(".extern .func") && line.contains(" __nv_"))
}

/// Makes a folder in ROCm's layout, since a distribution spreads its files. The linker is that of our LLVM,
/// which wrote the objects.
pub fn find_rocm(request: &Request) -> Result<()> {
    let folder = request.scratch.join("rocm");
    if !folder.exists() {
        let roots =
            request.rocm.clone().into_iter().chain(variables(&["ROCM_PATH"])).chain(["/opt/rocm".into()]);
        let mut candidates = variables(&["HIP_DEVICE_LIB_PATH"])
            .chain(roots.map(|root| root.join("amdgcn/bitcode")))
            .chain([DEBIAN_ROCM_LIBRARIES.into()]);
        let libraries = request.rocm_libraries.clone().or_else(|| candidates.find(|folder| folder.is_dir()));
        let make = || {
            ["llvm", "amdgcn"].iter().try_for_each(|name| fs::create_dir_all(folder.join(name)))?;
            symlink(env!("TYPEART_BUILD_LLVM_BIN"), folder.join("llvm/bin"))?;
            libraries
                .iter()
                .try_for_each(|found| symlink(std::path::absolute(found)?, folder.join("amdgcn/bitcode")))
        };
        make().map_err(|error| fail(format!("cannot write {}: {error}", folder.display())))?;
    }
    set("ROCM_PATH", &folder);
    Ok(())
}
