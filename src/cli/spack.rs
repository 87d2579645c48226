//! `typeart spack`: the configuration that makes the wrappers a compiler of Spack's.

use crate::cli::json;
use crate::driver::compiler::Wanted;
use crate::driver::job::Job;
use crate::driver::kind::Language;
use crate::driver::messages::say;
use crate::driver::{install, job};
use anyhow::{Context, Result, bail, ensure};
use std::fmt::Display;
use std::io::Write;
use std::path::{Path, PathBuf};
use typeart_options::Options;

/// Add it to an environment with: spack config add -f FILE
#[derive(clap::Args)]
pub struct Arguments {
    /// The Spack to write for, such as 0.23 or 1.1 [default: that of the spack on PATH]
    #[arg(long, value_name = "VERSION", value_parser = Format::of_version)]
    spack_version: Option<Format>,
    /// Spack's name for the system, such as rhel8, which 0.23 needs [default: what the spack on PATH says]
    #[arg(long, value_name = "NAME")]
    os: Option<String>,
}

/// Where a Spack keeps its compilers.
#[derive(Clone, Copy)]
enum Format {
    /// Up to 0.23.
    Compilers,
    /// Since 1.0 a compiler is an external package.
    Packages,
}

impl Format {
    fn of_version(version: &str) -> Result<Self> {
        match version.trim_start_matches('v').split(['.', ' ']).next() {
            Some("0") => Ok(Self::Compilers),
            Some("1") => Ok(Self::Packages),
            _ => bail!("typeart knows Spack 0.23 and 1.x, and not '{version}'"),
        }
    }
}

/// Spack holds each CUDA against the newest Clang that it supports.
const CUDA: &str = "  cuda:\n    require: [\"+allow-unsupported-compilers\"]\n";

struct Toolchain {
    bin: PathBuf,
    clang: PathBuf,
    flang: Option<PathBuf>,
    /// Clang's, with a suffix. It enters each package's hash, so Spack never takes a plain build for an instrumented one.
    version: String,
}

/// A YAML scalar: JSON's strings are among those.
fn quoted(path: &Path) -> Result<String> {
    let text =
        path.to_str().with_context(|| format!("Spack cannot take {}: it is not UTF-8", path.display()))?;
    Ok(json::string(text))
}

fn indented(lines: impl IntoIterator<Item = impl Display>, width: usize) -> String {
    lines.into_iter().map(|line| format!("{:width$}{line}\n", "")).collect()
}

impl Toolchain {
    fn find(options: &Options) -> Result<Self> {
        let clang = std::path::absolute(Wanted::of(Language::C).find(options)?.program)?;
        let version = job::answer(&clang, "-dumpversion")
            .with_context(|| format!("{} does not tell its version", clang.display()))?;
        let flang = match Wanted::of(Language::Fortran).find(options) {
            Ok(flang) => Some(std::path::absolute(flang.program)?),
            Err(error) => {
                say("warning", format_args!("the configuration has no Fortran compiler: {error:#}"));
                None
            }
        };
        Ok(Self { bin: install::bin()?, clang, flang, version: format!("{}-typeart", version.trim()) })
    }

    /// For C, C++ and Fortran.
    fn wrappers(&self) -> Result<(String, String, Option<String>)> {
        let wrapper = |name| quoted(&self.bin.join(name));
        let cxx =
            if self.bin.join("typeart-clang++").exists() { "typeart-clang++" } else { "typeart-clangxx" };
        let fortran = self.flang.as_ref().map(|_| wrapper("typeart-flang")).transpose()?;
        Ok((wrapper("typeart-clang")?, wrapper(cxx)?, fortran))
    }

    /// In a build, the `clang` and `flang` on PATH are Spack's own scripts, so the real ones are named. Spack's CUDA is
    /// in `CUDA_HOME`, over which the user's `CUDA_PATH` would win.
    fn environment(&self) -> Result<Vec<String>> {
        let mut set = vec![("TYPEART_COMPILER", quoted(&self.clang)?)];
        set.extend(self.flang.as_deref().map(quoted).transpose()?.map(|flang| ("TYPEART_FLANG", flang)));
        set.push(("CUDACXX", quoted(&self.bin.join("typeart-nvcc"))?));
        set.push(("NVCC_APPEND_FLAGS", json::string("-allow-unsupported-compiler")));
        let set = set.into_iter().map(|(name, value)| format!("    {name}: {value}"));
        Ok(["environment:", "  unset: [CUDA_PATH]", "  set:"]
            .map(String::from)
            .into_iter()
            .chain(set)
            .collect())
    }

    fn as_compiler(&self, os: &str) -> Result<String> {
        let (c, cxx, fortran) = self.wrappers()?;
        let fortran = fortran.as_deref().unwrap_or("null");
        let (version, os, environment) = (&self.version, json::string(os), indented(self.environment()?, 4));
        Ok(format!(
            r#"compilers:
- compiler:
    spec: "clang@={version}"
    operating_system: {os}
    target: x86_64
    modules: []
    paths:
      cc: {c}
      cxx: {cxx}
      f77: {fortran}
      fc: {fortran}
{environment}packages:
  all:
    prefer: ["%clang@={version}"]
{CUDA}"#
        ))
    }

    fn as_package(&self) -> Result<String> {
        let (c, cxx, fortran) = self.wrappers()?;
        let compilers = [("c", Some(c)), ("cxx", Some(cxx)), ("fortran", fortran)];
        let (mut paths, mut preferences, version) = (Vec::new(), String::new(), &self.version);
        for (language, path) in compilers.into_iter().filter_map(|(language, path)| Some((language, path?))) {
            paths.push(format!("{language}: {path}"));
            preferences += &format!("  {language}:\n    prefer: [\"llvm@={version}\"]\n");
        }
        let real = self.clang.canonicalize()?;
        let prefix = quoted(real.ancestors().nth(2).unwrap_or(Path::new("/")))?;
        let flang = if self.flang.is_some() { "+flang" } else { "~flang" };
        let (paths, environment) = (indented(paths, 10), indented(self.environment()?, 8));
        Ok(format!(
            r#"packages:
  llvm:
    externals:
    - spec: "llvm@={version} +clang {flang}"
      prefix: {prefix}
      extra_attributes:
        compilers:
{paths}{environment}{preferences}{CUDA}"#
        ))
    }
}

/// The answer of the `spack` on PATH, which `option` can give in its place.
fn ask_spack(question: &[&str], option: &str) -> Result<String> {
    let spack =
        which::which("spack").ok().with_context(|| format!("cannot find spack on PATH: give {option}"))?;
    let output = Job::new(spack, question.iter().map(Into::into).collect()).ask()?;
    ensure!(output.status.success(), "'spack {}' has failed: give {option}", question.join(" "));
    Ok(String::from_utf8_lossy(&output.stdout).trim().into())
}

pub fn run(arguments: Arguments, out: &mut impl Write) -> Result<()> {
    let detect = || Format::of_version(&ask_spack(&["--version"], "--spack-version")?);
    let format = arguments.spack_version.map_or_else(detect, Ok)?;
    // The builds are instrumented whatever this shell says, so the compilers must fit.
    let mut options = Options::from_env_lenient(|name| std::env::var_os(name)).0;
    options.wrapper = true;
    let toolchain = Toolchain::find(&options)?;
    let text = match format {
        Format::Packages => toolchain.as_package()?,
        Format::Compilers => {
            let os = arguments.os.map_or_else(|| ask_spack(&["arch", "--operating-system"], "--os"), Ok)?;
            toolchain.as_compiler(&os)?
        }
    };
    // Spack 0.23 takes a file with several sections only in the form of an environment.
    Ok(write!(out, "spack:\n{}", indented(text.lines(), 2))?)
}
