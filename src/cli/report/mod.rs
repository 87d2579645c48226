//! `typeart report`: merges the report files of many processes, so that each finding is there once.
//! It also compares the ledgers of each job's ranks. `typeart run` ends with the same steps.

mod baseline;
mod merge;
mod ranks;
mod sarif;
mod sources;
mod suppress;
mod text;

pub use merge::{RUN_PREFIX, files_in};

use crate::driver::messages::say;
use anyhow::{Context, Result, ensure};
use baseline::Baseline;
use merge::{Merged, Site};
use sources::Sources;
use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use typeart_layout::finding::{Finding, Note, Severity, wants_colour};
use typeart_layout::suppressions::Suppressions;

const FOUND_ERRORS: u8 = 1;
pub const BAD_INPUT: u8 = 2;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    Text,
    /// SARIF 2.1.0, for code scanning services and editors.
    Sarif,
    /// A file of suppressions that leaves these findings out.
    Suppressions,
}

/// The flags that `report` and `run` share.
#[derive(clap::Args)]
pub struct ReviewArguments {
    /// The SARIF log of an earlier run. Its findings are not printed, and are no failure.
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// A file that lists the findings to leave out.
    #[arg(long, value_name = "FILE")]
    pub suppressions: Option<PathBuf>,
    /// The top folder of the sources. Names of files are written relative to it.
    #[arg(long, value_name = "FOLDER", default_value = ".")]
    source_root: PathBuf,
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
    #[command(flatten)]
    review: ReviewArguments,
}

/// What findings are held against. It is read before a job starts, so that a mistake costs no run.
pub struct Review {
    baseline: Option<Baseline>,
    suppressions: Suppressions,
    sources: Sources,
}

pub struct Findings {
    /// In the order of their first lines, without the suppressed ones.
    sites: Vec<Site>,
    pub files: usize,
    suppressed: usize,
    /// What the comparison of ranks has to say besides its findings.
    notes: Vec<Note>,
    has_baseline: bool,
    has_bad_input: bool,
    sources: Sources,
}

impl Review {
    pub fn read(ReviewArguments { baseline, suppressions, source_root }: &ReviewArguments) -> Result<Self> {
        ensure!(source_root.is_dir(), "the source root {source_root:?} is not a folder");
        let read_baseline = |path: &PathBuf| {
            Baseline::read(path).with_context(|| format!("cannot read the baseline {path:?}"))
        };
        let read_suppressions = |path: &PathBuf| {
            File::open(path)
                .and_then(|file| Suppressions::read(file, &format!("{path:?}"), |text| say("warning", text)))
                .with_context(|| format!("cannot read the suppressions file {path:?}"))
        };
        Ok(Self {
            baseline: baseline.as_ref().map(read_baseline).transpose()?,
            suppressions: suppressions.as_ref().map(read_suppressions).transpose()?.unwrap_or_default(),
            sources: Sources::new(source_root),
        })
    }

    /// What cannot be read is named, and the rest still counts.
    pub fn merge(self, files: &[PathBuf]) -> Findings {
        let Self { baseline, suppressions, mut sources } = self;
        let (mut merged, mut has_bad_input) = (Merged::default(), false);
        for path in files {
            merged.read(path, &mut |error| {
                say("error", format_args!("{error:#}"));
                has_bad_input = true;
            });
        }
        let ranks::Comparison { findings, notes } = ranks::compare(&merged.ledgers);
        findings.into_iter().for_each(|(finding, ranks)| merged.add(finding).ranks.extend(ranks));
        let (files, mut sites) = (merged.files, merged.into_sites());
        let all = sites.len();
        sites.retain(|site| !suppressions.cover(&site.finding));
        baseline::set_fingerprints(&mut sites, &mut sources);
        let has_baseline = baseline.is_some();
        if let Some(baseline) = baseline {
            baseline.mark(&mut sites, &mut sources);
        }
        Findings { suppressed: all - sites.len(), sites, files, notes, has_baseline, has_bad_input, sources }
    }
}

impl Findings {
    fn fresh(&self) -> impl Iterator<Item = &Site> {
        self.sites.iter().filter(|site| !site.is_in_baseline)
    }

    pub fn status(&self) -> u8 {
        match self.fresh().any(|site| site.finding.severity == Severity::Error) {
            _ if self.has_bad_input => BAD_INPUT,
            true => FOUND_ERRORS,
            false => 0,
        }
    }

    /// Writes those that are not in the baseline as one report file, which merges to the same ranks and counts.
    pub fn write_report_file(&self, out: &mut impl Write) -> io::Result<()> {
        for site in self.fresh() {
            let others =
                site.ranks.iter().map(|&rank| Finding { rank: Some(rank), count: 0, ..site.finding.clone() });
            for finding in [site.finding.clone()].into_iter().chain(others) {
                writeln!(out, "{}", serde_json::to_string(&finding)?)?;
            }
        }
        Ok(())
    }
}

pub fn run(arguments: &Arguments, out: &mut impl Write) -> Result<ExitCode> {
    let mut findings = match Review::read(&arguments.review) {
        Ok(review) => review.merge(&arguments.files),
        Err(error) => {
            say("error", format_args!("{error:#}"));
            return Ok(BAD_INPUT.into());
        }
    };
    match if arguments.sarif { Format::Sarif } else { arguments.format } {
        Format::Sarif => findings.write_sarif(out)?,
        Format::Suppressions => findings.write_suppressions(out)?,
        Format::Text => {
            let colour = wants_colour(io::stdout().is_terminal(), |name| std::env::var_os(name));
            findings.write_text(colour, out)?;
            writeln!(out, "{}", findings.summary())?;
        }
    }
    Ok(findings.status().into())
}
