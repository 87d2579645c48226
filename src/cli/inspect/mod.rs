//! `typeart inspect`.

mod catalogue;
mod container;
mod device;
mod json;
mod table;
mod yaml;

use crate::driver::messages::say;
use anyhow::{Context, Result};
use catalogue::Catalogue;
use std::io::Write;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Arguments {
    /// Objects, LLVM bitcode, SPIR-V modules, archives, shared libraries or programs; several are listed as
    /// one
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Print JSON
    #[arg(long, conflicts_with = "yaml")]
    json: bool,
    /// Print the types in the format of TypeART's typeart-types.yaml
    #[arg(long)]
    yaml: bool,
}

pub fn run(arguments: &Arguments, out: &mut impl Write) -> Result<()> {
    let mut records = Vec::new();
    for file in &arguments.files {
        let found = container::records(file).with_context(|| file.display().to_string())?;
        if found.is_empty() {
            let why = "it was not built with a typeart wrapper, or has nothing to track";
            say("warning", format_args!("{} holds no types or sites: {why}", file.display()));
        }
        records.extend(found);
    }
    let catalogue = Catalogue::new(records)?;
    let write = match (arguments.json, arguments.yaml) {
        (true, _) => json::write,
        (_, true) => yaml::write,
        _ => table::write,
    };
    Ok(write(&catalogue, out)?)
}

#[cfg(test)]
mod tests;
