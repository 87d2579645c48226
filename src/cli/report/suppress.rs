//! Findings as a file of suppressions. A line names functions and no line numbers, so that it outlives edits.

use super::Findings;
use super::sources::{Sources, last_part};
use std::collections::HashSet;
use std::io::{self, Write};
use typeart_layout::finding::{Finding, Kind, Location, Plain};
use typeart_layout::suppressions::quote;

/// The name from the root, where a suppression would match that.
fn file(at: &Location, sources: &mut Sources) -> String {
    let (name, path) = (sources.name(at), at.path());
    let is_tail = !name.starts_with('/') && format!("/{path}").ends_with(&format!("/{name}"));
    if is_tail { name.to_string() } else { last_part(&path).into() }
}

/// `None` if no line can name the finding.
fn line(finding: &Finding, sources: &mut Sources) -> Option<String> {
    let call = finding.call();
    let mut tests = vec![("call", file(call, sources)), ("call", call.function.clone())];
    let callers = finding.stack.iter().skip(1).map(|at| ("stack", at));
    for (place, at) in callers.chain(finding.origin.iter().map(|at| ("origin", at))) {
        let test = (place, if at.function.is_empty() { file(at, sources) } else { at.function.clone() });
        if !tests.contains(&test) {
            tests.push(test);
        }
    }
    tests.retain(|(_, name)| !name.is_empty());
    let tests: Vec<_> = tests.iter().map(|(place, name)| format!("@{place}:{}", quote(name))).collect();
    let kind = Kind::named(&finding.kind).filter(|_| !tests.is_empty())?;
    Some(format!("{} {}", kind.name(), tests.join(" ")))
}

impl Findings {
    /// Those in the baseline are left out.
    pub fn write_suppressions(&mut self, out: &mut impl Write) -> io::Result<()> {
        let mut written = HashSet::new();
        for finding in self.sites.iter().filter(|site| !site.is_in_baseline).map(|site| &site.finding) {
            match line(finding, &mut self.sources) {
                Some(line) if written.contains(&line) => {}
                Some(line) => {
                    writeln!(out, "# {}\n{line}", Plain(&finding.message))?;
                    written.insert(line);
                }
                None => writeln!(out, "# No line can name this one: {}", Plain(&finding.message))?,
            }
        }
        Ok(())
    }
}
