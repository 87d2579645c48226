//! A way to link the runtime that needs no run path.
//!
//! CMake copies the `-L` and `-l` of nvcc's link into links that it runs with another compiler, and drops all
//! else. So we link a stub library, the anchor, which only the linker reads: it has the runtime's symbols,
//! and its soname is the runtime's full path, which the loader then opens.

use crate::driver::install::{self, BUILD_ID, Install, RUNTIME};
use crate::driver::job::Job;
use crate::driver::word::joined;
use anyhow::{Context, Result, ensure};
use std::ffi::OsString;
use std::fs;
use std::path::Path;
use typeart_layout::abi::WRAPPED;

const NAME: &str = "typeartAnchor";

/// Makes the anchor if it is missing, or is that of another build or place.
pub fn link_flags(install: &Install, clang: &Path) -> Result<[OsString; 2]> {
    let runtime = install.lib().join(format!("lib{RUNTIME}.so"));
    let stamp = joined(BUILD_ID, &runtime).into_encoded_bytes();
    let folders: Vec<_> =
        Install::candidates(&install::bin()?).map(|place| place.private_lib().join("anchor")).collect();
    let is_current = |folder: &&_| fs::read(Path::join(folder, "stamp")).is_ok_and(|found| found == stamp);
    let folder = match folders.iter().find(|folder| is_current(&folder.as_path())) {
        Some(folder) => folder,
        None => {
            let fresh = |folder| {
                Some((folder, fs::create_dir_all(folder).and_then(|()| tempfile::tempdir_in(folder)).ok()?))
            };
            let (folder, work) = (folders.iter().find_map(fresh)).context(
                "cannot write a library for CMake's links: set XDG_DATA_HOME to a folder that you can write",
            )?;
            make(install, clang, &runtime, &work.path().join("library"))?;
            fs::write(work.path().join("stamp"), &stamp)?;
            fs::rename(work.path().join("library"), folder.join(format!("lib{NAME}.so")))?;
            fs::rename(work.path().join("stamp"), folder.join("stamp"))?;
            folder
        }
    };
    Ok([joined("-L", folder), joined("-l", NAME)])
}

/// Files that were left out refer to the runtime only weakly, and for that GCC's `--as-needed` keeps no library.
pub fn keeping_flags() -> [OsString; 2] {
    ["-Xlinker".into(), format!("--push-state,--no-as-needed,-l{NAME},--pop-state").into()]
}

fn make(install: &Install, clang: &Path, runtime: &Path, output: &Path) -> Result<()> {
    let mut arguments: Vec<OsString> =
        WRAPPED.iter().map(|name| format!("-Wl,--wrap={name}").into()).collect();
    arguments.extend(["-shared".into(), "-s".into(), "-Xlinker".into(), joined("-soname=", runtime)]);
    arguments.extend([
        "-Wl,--whole-archive".into(),
        install.static_runtime().into(),
        "-Wl,--no-whole-archive".into(),
    ]);
    arguments.extend(["-lpthread".into(), "-ldl".into(), "-o".into(), output.into()]);
    let result = Job::new(clang.into(), arguments).ask()?;
    ensure!(
        result.status.success(),
        "cannot make a library for CMake's links: {}",
        String::from_utf8_lossy(&result.stderr).trim()
    );
    Ok(())
}
