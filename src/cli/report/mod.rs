//! `typeart report`: merges the report files of many processes into one finding for each site.

mod merge;
mod sarif;
mod text;

use crate::driver::messages::say;
use anyhow::Result;
use merge::Merged;
use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use typeart_layout::finding::{Severity, wants_colour};

const FOUND_ERRORS: u8 = 1;
const BAD_INPUT: u8 = 2;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    Text,
    /// SARIF 2.1.0, for code scanning services and editors.
    Sarif,
}

#[derive(clap::Args)]
#[command(
    after_help = "The status is 1 if the files hold an error, and 2 if some of the input cannot be read."
)]
pub struct Arguments {
    /// Files that programs wrote under TYPEART_REPORT, or folders of them.
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// How to write the findings.
    #[arg(long, value_enum, ignore_case = true, default_value = "text")]
    format: Format,
    /// The same as --format=sarif.
    #[arg(long, conflicts_with = "format")]
    sarif: bool,
    /// The folder that relative names of source files start from.
    #[arg(long, value_name = "FOLDER", default_value = ".")]
    source_root: PathBuf,
}

pub fn run(arguments: &Arguments, out: &mut impl Write) -> Result<ExitCode> {
    let mut merged = Merged::default();
    let mut status = 0;
    for path in &arguments.files {
        merged.read(path, &mut |error| {
            say("error", format_args!("{error:#}"));
            status = BAD_INPUT;
        });
    }
    if merged.sites().any(|site| site.finding.severity == Severity::Error) {
        status = status.max(FOUND_ERRORS);
    }
    let mut sources = text::Sources::new(&arguments.source_root);
    let written = if arguments.sarif || arguments.format == Format::Sarif {
        sarif::write(&merged, &mut sources, out)
    } else {
        let colour = wants_colour(io::stdout().is_terminal(), |name| std::env::var_os(name));
        text::write(&merged, &mut sources, colour, out)
    };
    written?;
    Ok(status.into())
}
