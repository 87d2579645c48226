//! Findings as a compiler would print them, each with its line of source.

use super::Findings;
use super::merge::{Site, plural};
use super::sources::Sources;
use std::collections::HashMap;
use std::io::{self, Write};
use typeart_layout::finding::{DEBUG_HINT, Finding, Location, PRINTED_PER_CALL, Plain, Severity, line};

fn excerpt(at: &Location, sources: &mut Sources, out: &mut impl Write) -> io::Result<()> {
    let Some(line) = sources.line(at) else { return Ok(()) };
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

/// The `comm.c` of a compiler that ran in mesh/ is the reader's `mesh/comm.c`.
fn rename(at: &mut Location, sources: &mut Sources) {
    if !at.directory.is_empty() && !at.file.starts_with('/') {
        at.file = sources.name(at).to_string();
    }
}

fn finding(
    finding: &Finding,
    site: &Site,
    sources: &mut Sources,
    colour: bool,
    out: &mut impl Write,
) -> io::Result<()> {
    let mut shown = finding.clone();
    shown
        .notes
        .iter_mut()
        .map(|note| &mut note.location)
        .chain([&mut shown.location])
        .for_each(|at| rename(at, sources));
    write!(out, "{}", shown.headline(colour))?;
    excerpt(&finding.location, sources, out)?;
    // Behind a wrapper, the line to fix is most often its caller's.
    let mut frames = finding.stack.iter().map(Location::position);
    let mut caller = frames.find(|frame| *frame == finding.location.position()).and(frames.next());
    for (index, line) in shown.note_lines(Some(&site.occurrences()), colour).lines().enumerate() {
        writeln!(out, "{line}")?;
        if let Some(note) = finding.notes.get(index)
            && caller.take_if(|caller| *caller == note.location.position()).is_some()
        {
            excerpt(&note.location, sources, out)?;
        }
    }
    writeln!(out)
}

impl Findings {
    /// Those in the baseline are left out.
    pub fn write_text(&mut self, colour: bool, out: &mut impl Write) -> io::Result<()> {
        let mut printed = HashMap::<_, usize>::new();
        for site in self.sites.iter().filter(|site| !site.is_in_baseline) {
            let it = &site.finding;
            let earlier =
                printed.entry((it.call().position(), &it.kind, it.severity == Severity::Error)).or_default();
            match std::mem::replace(earlier, *earlier + 1) {
                ..PRINTED_PER_CALL => finding(it, site, &mut self.sources, colour, out)?,
                PRINTED_PER_CALL => {
                    finding(&it.standing_for_rest(PRINTED_PER_CALL), site, &mut self.sources, colour, out)?
                }
                _ => {}
            }
        }
        for mut note in self.notes.iter().cloned() {
            rename(&mut note.location, &mut self.sources);
            write!(out, "{}", line(&note.location, None, &note.message, colour))?;
        }
        if self.fresh().any(|site| site.finding.lacks_debug_information()) {
            write!(out, "{}", line(&Location::default(), None, DEBUG_HINT, colour))?;
        }
        Ok(())
    }

    /// As in `1 error and 0 warnings in 4 files (2 more in the baseline)`.
    pub fn summary(&self) -> String {
        let count = |severity| self.fresh().filter(|site| site.finding.severity == severity).count();
        let known = self.sites.len() - self.fresh().count();
        let others = [(known, "in the baseline"), (self.suppressed, "suppressed")];
        let others: Vec<_> =
            others.iter().filter(|it| it.0 != 0).map(|(count, why)| format!("{count} more {why}")).collect();
        format!(
            "{} and {} in {}{}",
            plural(count(Severity::Error) as u64, "error"),
            plural(count(Severity::Warning) as u64, "warning"),
            plural(self.files as u64, "file"),
            if others.is_empty() { String::new() } else { format!(" ({})", others.join(", ")) }
        )
    }
}
