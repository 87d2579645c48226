//! Builds the runtime, as a shared library and as an archive.

use crate::llvm::run;
use crate::stage::Stage;
use anyhow::Result;
use std::fs;
use std::path::{Path, PathBuf};
use typeart_layout::abi::WRAPPED;

const EXPORTED_PREFIXES: &[&str] = &["typeart_", "__typeart_"];
/// The oldest glibc that a compiler's sysroot has: 2.17, in conda's.
const OLDEST_SYSROOT: u32 = 17;

/// The runtime as one object in which only our symbols are global, so that Rust's library and its
/// copies of libm's functions never meet the program's.
fn object(stage: &Stage) -> Result<PathBuf> {
    // A report unwinds through the runtime's own frames. This mangling names the types in a generic function, for rare.ld.
    let archive = stage.cargo(
        "typeart-runtime",
        "runtime",
        &["-Cforce-unwind-tables=yes", "-Csymbol-mangling-version=v0"],
    )?;
    let prefixes = [EXPORTED_PREFIXES, &["__wrap_"]].concat();
    let symbols =
        run(stage.llvm.tool("llvm-nm").args(["--defined-only", "--extern-only", "-j"]).arg(&archive))?;
    // A line that ends in a colon names a member of the archive.
    let names = symbols.lines().filter(|line| !line.ends_with(':'));
    let roots = names.filter(|name| prefixes.iter().any(|prefix| name.starts_with(prefix)));
    let object = stage.work.join("runtime.o");
    run(stage
        .llvm
        .tool("clang")
        .args(["-r", "-nostdlib", "-Wl,--gc-sections"])
        .args(roots.map(|name| format!("-Wl,-u,{name}")))
        .args([&archive, Path::new("-o"), &object]))?;
    run(stage
        .llvm
        .tool("llvm-objcopy")
        .args(["--wildcard", "--strip-debug", "--remove-section=.llvm*"])
        .args(prefixes.iter().map(|prefix| format!("--keep-global-symbol={prefix}*")))
        // A program may wrap these functions itself.
        .arg("--weaken-symbol=__wrap_*")
        .arg(&object))?;
    Ok(object)
}

/// The runtime tells its own frames from the program's by the two ends of its code. So the archive has that in one piece.
fn archive(stage: &Stage, object: &Path) -> Result<()> {
    let (script, joined) = (stage.work.join("code.ld"), stage.work.join("typeart_runtime.o"));
    fs::write(
        &script,
        "SECTIONS { .text 0 : { runtime_code_start = .; *(.text .text.*) runtime_code_end = .; } }",
    )?;
    run(stage
        .llvm
        .tool("clang")
        .args(["-r", "-nostdlib", "-T"])
        .args([&script, object])
        .arg("-o")
        .arg(&joined))?;
    run(stage
        .llvm
        .tool("llvm-objcopy")
        .args(["--wildcard", "--localize-symbol=runtime_code_*"])
        .arg(&joined))?;
    run(stage.llvm.tool("llvm-ar").arg("rcsD").arg(stage.lib.join("libtypeartRuntime.a")).arg(&joined))?;
    Ok(())
}

fn link_shared(stage: &Stage, object: &Path, library: &Path) -> Result<()> {
    let script = stage.work.join("exports.map");
    let (prefixes, interposed) = (EXPORTED_PREFIXES.join("*; "), WRAPPED.join("; "));
    fs::write(&script, format!("{{ global: {prefixes}*; {interposed}; local: *; }};\n"))?;
    let sections = stage.work.join("rare.ld");
    fs::write(&sections, include_str!("rare.ld"))?;
    run(stage
        .llvm
        .tool("clang")
        .arg("-T")
        .arg(&sections)
        .args(["-shared", "-static-libgcc", "-Wl,-soname,libtypeartRuntime.so", "-Wl,--gc-sections"])
        .arg("-Wl,-z,nodelete,-z,now,-z,defs,--as-needed")
        // The linker puts all other code after this function.
        .arg("-Wl,--defsym=runtime_code_start=_init")
        .args(WRAPPED.iter().map(|name| format!("-Wl,--defsym={name}=__typeart_export_{name}")))
        .args(["-Xlinker", "--version-script", "-Xlinker"])
        .args([&script, object])
        .args(["-lpthread", "-ldl", "-o"])
        .arg(library))?;
    Ok(())
}

/// A linker refuses a library that needs a symbol which the sysroot's glibc lacks, although the program will run with the
/// machine's. It lets a weak reference pass. So a first link shows which symbols are that new, and a second has them weak.
fn shared(stage: &Stage, object: &Path) -> Result<()> {
    let (whole, library) = (stage.work.join("unwinding.o"), stage.lib.join("libtypeartRuntime.so"));
    run(stage.llvm.tool("clang").args(["-r", "-nostdlib"]).arg(object).args(["-lgcc_eh", "-o"]).arg(&whole))?;
    link_shared(stage, &whole, &library)?;
    let imports = run(stage.llvm.tool("llvm-nm").args(["-D", "-u", "-j"]).arg(&library))?;
    let recent = imports.lines().filter_map(|import| {
        let (name, version) = import.split_once("@GLIBC_2.")?;
        (version.parse::<u32>().ok()? > OLDEST_SYSROOT).then(|| format!("--weaken-symbol={name}"))
    });
    run(stage.llvm.tool("llvm-objcopy").args(recent).arg(&whole))?;
    link_shared(stage, &whole, &library)
}

pub fn build(stage: &Stage) -> Result<()> {
    let object = object(stage)?;
    archive(stage, &object)?;
    shared(stage, &object)
}
