//! Builds the libraries that `typeart` carries: the runtime, the pass and the front-end plugin. The MLIR
//! stage is built beside them.

use crate::llvm::{llvm_config, run};
use anyhow::Result;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, thread};
use typeart_layout::abi::WRAPPED;
use typeart_layout::frontend;

const SOURCES: &[&str] =
    &["Cargo.lock", "src/layout", "src/options", "src/stacks", "src/runtime", "src/instrument"];
const FRONTEND: &str = "src/instrument/frontend";
const EXPORTED_PREFIXES: &[&str] = &["typeart_", "__typeart_"];

struct Stage {
    /// Shared by all profiles and by clippy, so that each of them does not build the libraries again.
    cache: PathBuf,
    work: PathBuf,
    lib: PathBuf,
    llvm_bin: PathBuf,
    llvm_version: String,
}

impl Stage {
    fn tool(&self, name: &str) -> Command {
        Command::new(self.llvm_bin.join(name))
    }

    fn cargo(&self, package: &str, profile: &str, flags: &[&str], file: &str) -> Result<PathBuf> {
        let llvm: Vec<_> = self.llvm_version.split('.').take(2).collect();
        let revision = run(Command::new("git").args(["--git-dir=.git", "rev-parse", "--short=10", "HEAD"]));
        let target = env::var("TARGET")?;
        run(Command::new(env::var("CARGO")?)
            .args([
                "rustc",
                "--lib",
                "--locked",
                "--package",
                package,
                "--profile",
                profile,
                "--target",
                &target,
            ])
            .arg("--target-dir")
            .arg(&self.cache)
            .arg("--")
            .args(flags)
            .env_remove("RUSTC_WORKSPACE_WRAPPER")
            .env("TYPEART_BUILD_LLVM", llvm.join("."))
            .env("TYPEART_BUILD_REVISION", revision.as_deref().unwrap_or("N/A")))?;
        Ok(self.cache.join(target).join(profile).join(file))
    }

    /// The runtime as one object in which only our symbols are global, so that Rust's library and its
    /// copies of libm's functions never meet the program's.
    fn runtime_object(&self) -> Result<PathBuf> {
        // A report unwinds through the runtime's own frames.
        let flags = ["-Cforce-unwind-tables=yes"];
        let archive = self.cargo("typeart-runtime", "runtime", &flags, "libtypeart_runtime.a")?;
        let prefixes = [EXPORTED_PREFIXES, &["__wrap_"]].concat();
        let symbols =
            run(self.tool("llvm-nm").args(["--defined-only", "--extern-only", "-j"]).arg(&archive))?;
        // A line that ends in a colon names a member of the archive.
        let names = symbols.lines().filter(|line| !line.ends_with(':'));
        let roots = names.filter(|name| prefixes.iter().any(|prefix| name.starts_with(prefix)));
        let object = self.work.join("runtime.o");
        run(self
            .tool("clang")
            .args(["-r", "-nostdlib", "-Wl,--gc-sections"])
            .args(roots.map(|name| format!("-Wl,-u,{name}")))
            .arg(&archive)
            .arg("-o")
            .arg(&object))?;
        run(self
            .tool("llvm-objcopy")
            .args(["--wildcard", "--strip-debug", "--remove-section=.llvm*"])
            .args(prefixes.iter().map(|prefix| format!("--keep-global-symbol={prefix}*")))
            // A program may wrap these functions itself.
            .arg("--weaken-symbol=__wrap_*")
            .arg(&object))?;
        Ok(object)
    }

    /// The runtime tells its own frames from the program's by the two ends of its code. So the archive has that in one piece.
    fn static_runtime(&self, object: &Path) -> Result<()> {
        let (script, joined) = (self.work.join("code.ld"), self.work.join("typeart_runtime.o"));
        fs::write(
            &script,
            "SECTIONS { .text 0 : { runtime_code_start = .; *(.text .text.*) runtime_code_end = .; } }",
        )?;
        run(self
            .tool("clang")
            .args(["-r", "-nostdlib", "-T"])
            .args([&script, object])
            .arg("-o")
            .arg(&joined))?;
        run(self.tool("llvm-objcopy").args(["--wildcard", "--localize-symbol=runtime_code_*"]).arg(&joined))?;
        run(self.tool("llvm-ar").arg("rcsD").arg(self.lib.join("libtypeartRuntime.a")).arg(&joined))?;
        Ok(())
    }

    fn runtime(&self) -> Result<()> {
        let object = self.runtime_object()?;
        self.static_runtime(&object)?;

        let script = self.work.join("exports.map");
        let (prefixes, interposed) = (EXPORTED_PREFIXES.join("*; "), WRAPPED.join("; "));
        fs::write(&script, format!("{{ global: {prefixes}*; {interposed}; local: *; }};\n"))?;
        run(self
            .tool("clang")
            .args(["-shared", "-static-libgcc", "-Wl,-soname,libtypeartRuntime.so", "-Wl,--gc-sections"])
            .arg("-Wl,-z,nodelete,-z,now,-z,defs,--as-needed")
            // The linker puts all other code between these two functions.
            .arg("-Wl,--defsym=runtime_code_start=_init,--defsym=runtime_code_end=_fini")
            .args(WRAPPED.iter().map(|name| format!("-Wl,--defsym={name}=__typeart_export_{name}")))
            .args(["-Xlinker", "--version-script", "-Xlinker"])
            .args([&script, &object])
            .args(["-lpthread", "-ldl", "-o"])
            .arg(self.lib.join("libtypeartRuntime.so")))?;
        Ok(())
    }

    fn pass(&self) -> Result<()> {
        let built = self.cargo("typeart-instrument", "release", &[], "libtypeart_instrument.so")?;
        fs::copy(built, self.lib.join("typeart/pass.so"))?;
        Ok(())
    }

    /// Clang's headers are slow to compile, so the result is kept under a hash of its sources and of the names
    /// that it takes from `layout`.
    fn frontend(&self) -> Result<()> {
        // scripts/lint finds the header here too.
        let (include, names) = (self.cache.join("include"), frontend::header());
        fs::create_dir_all(&include)?;
        fs::write(include.join(frontend::HEADER), &names)?;
        let mut hash = xxhash_rust::xxh3::Xxh3::new();
        hash.update(names.as_bytes());
        hash.update(self.llvm_version.as_bytes());
        for entry in walkdir::WalkDir::new(FRONTEND).min_depth(1).sort_by_file_name() {
            hash.update(&fs::read(entry?.path())?);
        }
        let kept = self.cache.join(format!("frontend-{:016x}.so", hash.digest()));
        if !kept.exists() {
            let fresh = self.work.join("frontend.so");
            // Clang's own symbols come from the process that loads the plugin.
            run(self
                .tool("clang++")
                .args(llvm_config("--cxxflags")?.split_whitespace())
                .args([
                    "-O1",
                    "-DNDEBUG",
                    "-fno-rtti",
                    "-fPIC",
                    "-shared",
                    "-s",
                    "-fvisibility-inlines-hidden",
                ])
                .arg("-isystem")
                .arg(include)
                .arg(Path::new(FRONTEND).join("plugin.cpp"))
                .arg("-o")
                .arg(&fresh))?;
            fs::rename(fresh, &kept)?;
        }
        fs::copy(kept, self.lib.join("typeart/frontend.so"))?;
        Ok(())
    }
}

/// Returns a folder that holds `lib/` as it is installed.
pub fn stage(out_dir: &Path) -> Result<PathBuf> {
    SOURCES.iter().for_each(|path| println!("cargo::rerun-if-changed={path}"));
    let work = out_dir.join("stage");
    if work.exists() {
        fs::remove_dir_all(&work)?;
    }
    let prefix = work.join("prefix");
    let stage = Stage {
        // OUT_DIR is TARGET/PROFILE/build/PACKAGE/out.
        cache: out_dir.ancestors().nth(4).unwrap_or(out_dir).join("stage"),
        work,
        lib: prefix.join("lib"),
        llvm_bin: llvm_config("--bindir")?.into(),
        llvm_version: llvm_config("--version")?,
    };
    fs::create_dir_all(stage.lib.join("typeart"))?;
    fs::create_dir_all(&stage.cache)?;
    thread::scope(|scope| {
        let frontend = scope.spawn(|| stage.frontend());
        let mlir = scope.spawn(|| crate::mlir::build(&stage.cache, &stage.lib.join("typeart/mlir")));
        stage.runtime()?;
        stage.pass()?;
        mlir.join().expect("building the MLIR stage does not panic")?;
        frontend.join().expect("building the front-end plugin does not panic")
    })?;
    Ok(prefix)
}
