//! Shows MLIR the vendors' files. It reads their folders from the environment, in each vendor's own layout.

use super::target::{Family, Target};
use crate::failure::{Result, fail};
use crate::request::Request;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::{env, fs};

fn set(name: &str, folder: &Path) {
    // SAFETY: the only other thread waits for this one to end.
    unsafe { env::set_var(name, folder) };
}

/// MLIR would go on to make code for no processor, so this asks Clang. True if that cannot be done.
pub fn knows(target: Target) -> bool {
    let clang = concat!(env!("TYPEART_BUILD_LLVM_BIN"), "/clang");
    let ask = duct::cmd(
        clang,
        ["-cc1", "-E", "/dev/null", "-triple", target.name(), "-target-cpu", &target.chip()],
    );
    target.family == Family::Spirv
        || ask.stdout_null().stderr_null().unchecked().run().map_or(true, |answer| answer.status.success())
}

pub fn show_cuda(request: &Request) {
    set("CUDA_ROOT", &request.cuda.clone().unwrap_or_default());
}

/// Whether this is PTX that calls into CUDA's math library without holding it.
pub fn lacks_libdevice(code: &[u8]) -> bool {
    String::from_utf8_lossy(code)
        .lines()
        .any(|line| line.starts_with(".extern .func") && line.contains(" __nv_"))
}

/// Makes a folder in ROCm's layout, since a distribution spreads its files. The linker is that of our LLVM,
/// which wrote the objects.
pub fn show_rocm(request: &Request) -> Result<()> {
    let folder = request.scratch.join("rocm");
    if !folder.exists() {
        let make = || {
            ["llvm", "amdgcn"].iter().try_for_each(|name| fs::create_dir_all(folder.join(name)))?;
            symlink(env!("TYPEART_BUILD_LLVM_BIN"), folder.join("llvm/bin"))?;
            request
                .rocm_libraries
                .iter()
                .try_for_each(|found| symlink(std::path::absolute(found)?, folder.join("amdgcn/bitcode")))
        };
        make().map_err(|error| fail(format!("cannot write {}: {error}", folder.display())))?;
    }
    set("ROCM_PATH", &folder);
    Ok(())
}
