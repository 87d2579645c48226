//! Findings as a compiler would print them, each with its line of source.

use super::merge::{Merged, plural};
use std::collections::HashMap;
use std::fs;
use std::io::{self, Write};
use std::path::Path;
use typeart_layout::finding::{Location, Plain, Severity};

const MAX_SOURCE_BYTES: u64 = 64 << 20;
/// Any number of findings may quote one line.
const MAX_QUOTED_BYTES: usize = 4096;
/// A line is found by counting on from the last multiple of this.
const LINES_PER_MARK: usize = 16;

struct Source {
    text: String,
    /// Where every [`LINES_PER_MARK`]th line starts.
    marks: Vec<usize>,
}

/// The source files that were last read. One that is missing has no lines.
pub struct Sources<'a> {
    root: &'a Path,
    files: HashMap<String, Source>,
    bytes: u64,
}

/// A file of the kernel's gives its size as 0, and may never end.
fn source(path: &Path) -> Option<Vec<u8>> {
    let facts = path.metadata().ok()?;
    (facts.is_file() && (1..=MAX_SOURCE_BYTES).contains(&facts.len())).then(|| fs::read(path).ok())?
}

impl<'a> Sources<'a> {
    pub fn new(root: &'a Path) -> Self {
        Self { root, files: HashMap::new(), bytes: 0 }
    }

    pub fn line(&mut self, at: &Location) -> Option<&str> {
        if self.bytes > MAX_SOURCE_BYTES && !self.files.contains_key(&at.file) {
            *self = Self::new(self.root);
        }
        let Source { text, marks } = self.files.entry(at.file.clone()).or_insert_with(|| {
            let bytes = source(&self.root.join(&at.file)).unwrap_or_default();
            self.bytes += bytes.len() as u64;
            let text = String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned();
            let starts = [0].into_iter().chain(text.match_indices('\n').map(|(end, _)| end + 1));
            Source { marks: starts.step_by(LINES_PER_MARK).collect(), text }
        });
        let index = (at.line as usize).checked_sub(1)?;
        let line = text[*marks.get(index / LINES_PER_MARK)?..].lines().nth(index % LINES_PER_MARK)?;
        (line.len() <= MAX_QUOTED_BYTES).then_some(line)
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
