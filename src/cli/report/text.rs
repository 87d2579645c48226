//! Findings as a compiler would print them, each with its line of source.

use super::merge::{Merged, plural};
use std::collections::HashMap;
use std::fs;
use std::io::{self, Write};
use std::path::Path;
use typeart_layout::finding::{Location, Plain, Severity};

const MAX_SOURCE_BYTES: u64 = 64 << 20;

/// Source files, each read once. One that is missing has no lines.
pub struct Sources<'a> {
    root: &'a Path,
    lines: HashMap<String, Vec<String>>,
}

/// A file of the kernel's gives its size as 0, and may never end.
fn source(path: &Path) -> Option<Vec<u8>> {
    let facts = path.metadata().ok()?;
    (facts.is_file() && (1..=MAX_SOURCE_BYTES).contains(&facts.len())).then(|| fs::read(path).ok())?
}

impl<'a> Sources<'a> {
    pub fn new(root: &'a Path) -> Self {
        Self { root, lines: HashMap::new() }
    }

    pub fn line(&mut self, at: &Location) -> Option<&str> {
        let lines = self.lines.entry(at.file.clone()).or_insert_with(|| {
            let path = self.root.join(&at.file);
            let bytes = source(&path).unwrap_or_default();
            String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').lines().map(String::from).collect()
        });
        lines.get((at.line as usize).checked_sub(1)?).map(String::as_str)
    }
}

fn excerpt(at: &Location, line: &str, out: &mut impl Write) -> io::Result<()> {
    let show = |text: &str| Plain(&text.replace('\t', "    ")).to_string();
    let number = format!("{:5}", at.line);
    writeln!(out, "{number} | {}", show(line.trim_end()))?;
    // Columns count bytes from 1.
    match (at.column as usize).checked_sub(1).and_then(|column| line.get(..column)) {
        Some(before) => {
            writeln!(out, "{} | {}^", " ".repeat(number.len()), " ".repeat(show(before).chars().count()))
        }
        None => Ok(()),
    }
}

pub fn write(merged: &Merged, sources: &mut Sources, colour: bool, out: &mut impl Write) -> io::Result<()> {
    for site in merged.sites() {
        let finding = &site.finding;
        write!(out, "{}", finding.headline(colour))?;
        if let Some(line) = sources.line(&finding.location) {
            excerpt(&finding.location, line, out)?;
        }
        writeln!(out, "{}", finding.note_lines(Some(&site.occurrences()), colour))?;
    }
    let count = |severity| merged.sites().filter(|site| site.finding.severity == severity).count() as u64;
    let (errors, warnings) =
        (plural(count(Severity::Error), "error"), plural(count(Severity::Warning), "warning"));
    writeln!(out, "{errors} and {warnings} in {}", plural(merged.files as u64, "file"))
}
