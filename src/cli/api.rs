//! `typeart api`: lists the declared functions.

use crate::driver::declarations;
use crate::driver::install::Payload;
use anyhow::{Context, Result, ensure};
use std::io::Write;
use std::path::{Path, PathBuf};
use typeart_layout::api::{self, Declaration};
use wildmatch::WildMatch;

/// Where an installation has the built-in files.
const FOLDER: &str = "share/typeart/api";

#[derive(clap::Args)]
pub struct Arguments {
    /// Only the functions or libraries with such a name. It may have `*` and `?`, and any letter case.
    names: Vec<String>,
    /// Read this file in place of the built-in ones, and say what is wrong with it, if anything.
    #[arg(long, value_name = "FILE")]
    file: Vec<PathBuf>,
}

fn built_in(payload: Payload) -> Result<Vec<(PathBuf, Vec<Declaration>)>> {
    let read = |&(name, text): &(&str, &[u8])| {
        let declarations = api::read(&String::from_utf8_lossy(text)).with_context(|| name.to_owned())?;
        Ok((name.into(), declarations))
    };
    payload.iter().filter(|file| Path::new(file.0).starts_with(FOLDER)).map(read).collect()
}

pub fn run(arguments: &Arguments, payload: Payload, out: &mut impl Write) -> Result<()> {
    let files = match &arguments.file[..] {
        [] => built_in(payload)?,
        paths => {
            paths.iter().map(|path| Ok((path.clone(), declarations::read(path)?))).collect::<Result<_>>()?
        }
    };
    let patterns: Vec<_> = arguments.names.iter().map(|name| WildMatch::new_case_insensitive(name)).collect();
    let is_wanted = |it: &&Declaration| {
        patterns.is_empty()
            || patterns.iter().any(|name| name.matches(&it.name) || name.matches(&it.library.name))
    };
    let mut is_empty = true;
    for (path, declarations) in &files {
        let wanted: Vec<_> = declarations.iter().filter(is_wanted).collect();
        for functions in wanted.chunk_by(|a, b| a.library.name == b.library.name) {
            let library =
                Some(&*functions[0].library.name).filter(|it| !it.is_empty()).unwrap_or("functions");
            writeln!(out, "{}: {} in {}", library.escape_debug(), functions.len(), path.display())?;
            for Declaration { name, is_fortran, parameters, line, .. } in functions {
                let parameters: Vec<_> = parameters.iter().map(|it| &*it.0).collect();
                let binding = if *is_fortran { "fortran " } else { "" };
                writeln!(out, "  {line:>4}  {binding}{name}({})", parameters.join(", "))?;
            }
            is_empty = false;
        }
    }
    ensure!(!is_empty || patterns.is_empty(), "no declared function or library has such a name");
    Ok(())
}
