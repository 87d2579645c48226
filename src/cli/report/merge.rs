//! Reads report files. What cannot be read is named, and the rest still counts.

use anyhow::{Context, Error, Result, anyhow, bail};
use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use typeart_layout::finding::{Finding, Identity, VERSION};
use typeart_layout::ledger;

const MAX_LINE_BYTES: u64 = 16 << 20;
/// A file with so many bad lines is not a report file.
const MAX_BAD_LINES: usize = 5;
/// What the name of a folder of `typeart run` starts with, after a dot if it is hidden.
pub const RUN_PREFIX: &str = "typeart-run.";

/// One finding of all processes.
pub struct Site {
    /// The gravest one from the lowest rank, with the count of all.
    pub finding: Finding,
    pub ranks: BTreeSet<u32>,
    pub fingerprint: String,
    pub is_in_baseline: bool,
}

#[derive(Default)]
pub struct Merged {
    sites: BTreeMap<Identity, Site>,
    pub files: usize,
    pub ledgers: Vec<PathBuf>,
}

fn parse(line: &str) -> Result<Finding> {
    if let Ok(finding @ Finding { version: ..=VERSION, .. }) = serde_json::from_str(line) {
        return Ok(finding);
    }
    // Read again, to say what is wrong.
    let value: serde_json::Value = serde_json::from_str(line).context("this is not a line of JSON")?;
    if let Some(version) = value["version"].as_u64().filter(|&version| version > VERSION.into()) {
        bail!("the report has version {version}, and this typeart reads up to {VERSION}: upgrade typeart");
    }
    serde_json::from_value(value).context("this is not a typeart report")
}

/// The report files and ledgers in a folder, and in the folders that `typeart run` made in it.
pub fn files_in(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder)? {
        let (path, entry) = entry.map(|entry| (entry.path(), entry))?;
        if path.extension().is_some_and(|it| it == "jsonl" || it == ledger::EXTENSION) {
            files.push(path);
        } else if entry.file_name().to_string_lossy().trim_start_matches('.').starts_with(RUN_PREFIX)
            && entry.file_type()?.is_dir()
        {
            files.extend(files_in(&path)?);
        }
    }
    files.sort();
    Ok(files)
}

impl Merged {
    pub fn into_sites(self) -> Vec<Site> {
        self.sites.into_values().collect()
    }

    /// Reads a file, or those in a folder.
    pub fn read(&mut self, path: &Path, complain: &mut impl FnMut(Error)) {
        let files = files_in(path).unwrap_or_else(|_| vec![path.into()]);
        if files.is_empty() {
            complain(anyhow!("the folder {path:?} has no .jsonl files"));
        }
        for file in files {
            let ledger = file.with_extension(ledger::EXTENSION);
            let is_ledger = ledger == file && file.exists();
            self.ledgers.extend(ledger.exists().then_some(ledger));
            if is_ledger {
                continue;
            }
            if let Err(error) = self.read_file(&file, complain) {
                complain(error.context(format!("cannot read {file:?}")));
            }
        }
    }

    fn read_file(&mut self, path: &Path, complain: &mut impl FnMut(Error)) -> Result<()> {
        let (mut reader, mut bytes, mut bad) = (BufReader::new(File::open(path)?), Vec::new(), 0);
        self.files += 1;
        for number in 1.. {
            bytes.clear();
            match reader.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut bytes)? as u64 {
                0 => break,
                MAX_LINE_BYTES => bail!("line {number} is longer than 16 MiB"),
                _ => {}
            }
            let line = String::from_utf8_lossy(&bytes);
            match line.trim_start_matches('\u{feff}').trim() {
                "" => {}
                line => match parse(line) {
                    Ok(finding) => _ = self.add(finding),
                    Err(_) if bad == MAX_BAD_LINES => bail!("it has more than {MAX_BAD_LINES} bad lines"),
                    Err(error) => {
                        bad += 1;
                        complain(error.context(format!("{path:?}, line {number}")));
                    }
                },
            }
        }
        Ok(())
    }

    pub fn add(&mut self, finding: Finding) -> &mut Site {
        let site = self.sites.entry(finding.identity()).or_insert_with(|| Site {
            finding: Finding { count: 0, ..finding.clone() },
            ranks: BTreeSet::new(),
            fingerprint: String::new(),
            is_in_baseline: false,
        });
        site.ranks.extend(finding.rank);
        let count = site.finding.count.saturating_add(finding.count);
        if (finding.severity, site.finding.rank) > (site.finding.severity, finding.rank) {
            site.finding = finding;
        }
        site.finding.count = count;
        site
    }
}

pub fn plural(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// As in `0-3, 7`.
pub fn list_of_runs(runs: &[(u32, u32)]) -> String {
    let show = |&(first, last): &(u32, u32)| {
        if first == last { first.to_string() } else { format!("{first}-{last}") }
    };
    runs.iter().map(show).collect::<Vec<_>>().join(", ")
}

impl Site {
    /// As in `12 times on ranks 0-3, 7`.
    pub fn occurrences(&self) -> String {
        let mut runs: Vec<(u32, u32)> = Vec::new();
        for &rank in &self.ranks {
            match runs.last_mut() {
                Some((_, last)) if *last + 1 == rank => *last = rank,
                _ => runs.push((rank, rank)),
            }
        }
        let (times, list) = (plural(self.finding.count, "time"), list_of_runs(&runs));
        match self.ranks.len() {
            0 => times,
            1 => format!("{times} on rank {list}"),
            _ => format!("{times} on ranks {list}"),
        }
    }
}
