//! Lists the files of an installation for the `typeart` program to carry, since `cargo install` copies only
//! programs. Their hash is the build id, by which every wrapper knows whether the unpacked files are its own.

#[path = "build/llvm.rs"]
mod llvm;
#[path = "build/mlir.rs"]
mod mlir;
#[path = "build/plugins.rs"]
mod plugins;
#[path = "build/runtime.rs"]
mod runtime;
#[path = "build/stage.rs"]
mod stage;

use anyhow::{Context, Result};
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

/// Folders of the source tree, and where they go in an installation.
const SHARED: &[(&str, &str)] = &[
    ("share/include", "include/typeart"),
    ("share/cmake", "lib/cmake/typeart"),
    ("share/pkgconfig", "lib/pkgconfig"),
    ("share/api", "share/typeart/api"),
    ("share/examples", "share/typeart/examples"),
    ("share/spack", "share/typeart/spack"),
];

fn main() -> Result<()> {
    let out = PathBuf::from(env::var_os("OUT_DIR").context("cargo sets OUT_DIR")?);
    let root = env::current_dir()?;
    println!("cargo::rerun-if-changed=share");
    let mut folders: Vec<_> = SHARED.iter().map(|&(from, to)| (root.join(from), to)).collect();
    folders.retain(|(from, _)| from.exists());
    folders.push((stage::stage(&out)?, ""));

    let mut list = String::from("&[\n");
    let mut hash = xxhash_rust::xxh3::Xxh3::new();
    for (from, to) in folders {
        for entry in walkdir::WalkDir::new(&from).sort_by_file_name() {
            let mut source = entry?.into_path();
            if !source.is_file() {
                continue;
            }
            let mut name = Path::new(to).join(source.strip_prefix(&from)?);
            if name.extension().is_some_and(|extension| extension == "in") {
                name.set_extension("");
                source = fill_in(&source, &out)?;
            }
            hash.update(name.as_os_str().as_encoded_bytes());
            hash.update(&fs::read(&source)?);
            writeln!(list, "    ({name:?}, include_bytes!({source:?})),")?;
        }
    }
    fs::write(out.join("payload.rs"), list + "]\n")?;
    println!("cargo::rustc-env=TYPEART_BUILD_ID={:016x}", hash.digest());
    Ok(())
}

fn fill_in(template: &Path, out: &Path) -> Result<PathBuf> {
    let filled = out.join(template.file_stem().context("a template has a name")?);
    fs::write(&filled, fs::read_to_string(template)?.replace("@VERSION@", env!("CARGO_PKG_VERSION")))?;
    Ok(filled)
}
