//! `typeart config`.

use crate::driver::command_line::Linkage;
use crate::driver::compiler::BUILT;
use crate::driver::install::{self, Install};
use crate::driver::word::quoted;
use crate::driver::{Language, clang};
use anyhow::Result;
use std::ffi::OsString;
use std::io::Write;
use std::path::PathBuf;
use typeart_options::Options;

/// With no option, lists everything. Flags are quoted for a shell and share a line; each path has its own.
#[derive(clap::Args)]
pub struct Arguments {
    /// Flags for any compiler to find the headers
    #[arg(long)]
    cflags: bool,
    /// Flags for the wrappers' Clang to instrument what it compiles
    #[arg(long)]
    instrument: bool,
    /// Flags to link the shared runtime; they go after the objects
    #[arg(long, visible_alias = "ldflags")]
    libs: bool,
    /// Flags to link the runtime into a static program; they go after the objects
    #[arg(long)]
    static_libs: bool,
    /// The folder that holds include/, lib/ and share/
    #[arg(long)]
    prefix: bool,
    /// The folder of the wrappers
    #[arg(long)]
    bindir: bool,
    /// The folder of the headers
    #[arg(long)]
    includedir: bool,
    /// The folder of the runtime
    #[arg(long)]
    libdir: bool,
    /// The value for CMake's typeart_DIR
    #[arg(long)]
    cmakedir: bool,
    /// The folder to add to PKG_CONFIG_PATH
    #[arg(long)]
    pkgconfigdir: bool,
    /// The pass plugin for the wrappers' Clang
    #[arg(long)]
    pass: bool,
    /// The version
    #[arg(long)]
    version: bool,
}

pub fn run(asked: &Arguments, install: &Install, out: &mut impl Write) -> Result<()> {
    let line = |flags: Vec<OsString>| flags.iter().map(|flag| quoted(flag)).collect::<Vec<_>>().join(" ");
    let libs = |linkage| line(<[_; 2]>::from(clang::link_flags(install, linkage)).concat());
    let mut options = Options::from_env(|name| std::env::var_os(name))?;
    options.wrapper = true;
    // Tools ask for the other answers where there is no Clang.
    let version = match clang::find(Language::C, &options) {
        Err(error) if asked.instrument || asked.pass => return Err(error),
        clang => clang.map_or(BUILT[0], |clang| clang.version),
    };
    let flags = [
        ("cflags", asked.cflags, line(clang::include_flags(install))),
        ("instrument", asked.instrument, line(clang::compile_flags(install, version, &options))),
        ("libs", asked.libs, libs(Linkage::Dynamic)),
        ("static-libs", asked.static_libs, libs(Linkage::Static)),
    ];
    let path = |path: PathBuf| path.display().to_string();
    let facts = [
        ("prefix", asked.prefix, path(install.prefix.clone())),
        ("bindir", asked.bindir, path(install::bin()?)),
        ("includedir", asked.includedir, path(install.include())),
        ("libdir", asked.libdir, path(install.lib())),
        ("cmakedir", asked.cmakedir, path(install.cmake())),
        ("pkgconfigdir", asked.pkgconfigdir, path(install.lib().join("pkgconfig"))),
        ("pass", asked.pass, path(install.pass(version))),
        ("version", asked.version, env!("CARGO_PKG_VERSION").into()),
    ];

    let chosen = |rows: &[(&str, bool, String)]| -> Vec<String> {
        rows.iter().filter(|row| row.1).map(|row| row.2.clone()).collect()
    };
    let mut lines = chosen(&facts);
    lines.extend(Some(chosen(&flags).join(" ")).filter(|line| !line.is_empty()));
    if lines.is_empty() {
        lines = facts.iter().chain(&flags).map(|(name, _, value)| format!("{name:13}{value}")).collect();
    }
    Ok(writeln!(out, "{}", lines.join("\n"))?)
}
