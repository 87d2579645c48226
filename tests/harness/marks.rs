//! What a source's own lines expect, and how that compares with a program's reports.

use anyhow::{Context, Result, bail, ensure};
use std::collections::BTreeSet;
use std::fmt;
use std::path::Path;

/// A report that must be made.
#[derive(Clone)]
pub struct Mark {
    /// Without its folders.
    pub file: String,
    /// `None` stands for one line of a file that is not ours, such as a library's header.
    pub line: Option<u64>,
    kind: String,
    /// Each is somewhere in the report or its notes.
    texts: Vec<String>,
    /// All must hold. `not-` negates one.
    conditions: Vec<String>,
}

/// A report that was made.
pub struct Report {
    file: String,
    line: u64,
    kind: String,
    /// With its notes.
    text: String,
}

fn without_folders(path: &str) -> String {
    path.rsplit('/').next().unwrap_or_default().into()
}

/// What starts a comment in this file.
pub fn comment_start(file: &Path) -> &'static str {
    match file.extension().and_then(|extension| extension.to_str()) {
        Some("f90" | "F90") => "!",
        Some("test") => "#",
        _ => "//",
    }
}

impl Mark {
    /// From `KIND "TEXT"...`.
    fn new(file: &str, line: Option<u64>, conditions: &str, report: &str) -> Result<Self> {
        let mut words = shlex::split(report).context("a quote is not closed")?.into_iter();
        Ok(Self {
            file: without_folders(file),
            line,
            kind: words.next().context("the kind of report is missing")?,
            texts: words.collect(),
            conditions: conditions.split_whitespace().map(String::from).collect(),
        })
    }

    /// From `FILE:LINE KIND "TEXT"...`.
    pub fn with_position(text: &str) -> Result<Self> {
        let parts = text.split_once(' ').and_then(|(place, report)| Some((place.split_once(':')?, report)));
        let ((file, line), report) = parts.context("write FILE:LINE KIND")?;
        Self::new(file, if line == "*" { None } else { Some(line.parse()?) }, "", report)
    }

    /// Each comment of the form `expect [if CONDITION...]: KIND "TEXT"...`.
    pub fn all_in(file: &Path, source: &str) -> Result<Vec<Self>> {
        let mut marks = Vec::new();
        for (number, line) in (1..).zip(source.lines()) {
            for comment in line.split(comment_start(file)).skip(1) {
                let rest = comment.trim_start().strip_prefix("expect");
                let Some(rest) = rest.filter(|rest| rest.starts_with([':', ' '])) else { continue };
                let mark = Self::parse(&file.to_string_lossy(), number, rest);
                marks.push(mark.with_context(|| format!("{}:{number}", file.display()))?);
            }
        }
        Ok(marks)
    }

    fn parse(file: &str, line: u64, text: &str) -> Result<Self> {
        match text.split_once(':') {
            Some((guard, report)) if guard.is_empty() || guard.starts_with(" if ") => {
                Self::new(file, Some(line), guard.trim_start_matches(" if "), report)
            }
            _ => bail!("write `expect: KIND` or `expect if CONDITION: KIND`"),
        }
    }

    pub fn applies(&self, holding: &[&str]) -> bool {
        self.conditions.iter().all(|condition| match condition.strip_prefix("not-") {
            Some(negated) => !holding.contains(&negated),
            None => holding.contains(&condition.as_str()),
        })
    }

    fn is_met_by(&self, report: &Report) -> bool {
        self.file == report.file && self.kind == report.kind && self.line.is_none_or(|it| it == report.line)
    }
}

impl fmt::Display for Mark {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}:{} {}", self.file, self.line.map_or("*".into(), |line| line.to_string()), self.kind)
    }
}

impl Report {
    /// Each line with a kind in brackets. One without a position has line 0.
    pub fn all_printed(errors: &str) -> Vec<Self> {
        let mut reports = Vec::<Self>::new();
        for line in errors.lines() {
            if let Some((message, kind)) = line.rsplit_once("[typeart:") {
                let mut position = message.split(':');
                reports.push(Self {
                    file: without_folders(position.next().unwrap_or_default()),
                    line: position.next().and_then(|number| number.parse().ok()).unwrap_or(0),
                    kind: kind.trim_end_matches(']').into(),
                    text: line.into(),
                });
            } else if let Some(report) = reports.last_mut().filter(|_| line.contains("note: ")) {
                report.text = format!("{}\n{line}", report.text);
            }
        }
        reports
    }

    /// From a line of a report file. It has no text.
    pub fn from_json(line: &str) -> Result<Self> {
        #[derive(serde::Deserialize)]
        struct Finding {
            file: String,
            line: u64,
            kind: String,
        }
        let Finding { file, line, kind } = serde_json::from_str(line)?;
        Ok(Self { file: without_folders(&file), line, kind, text: String::new() })
    }

    pub fn site(&self) -> String {
        format!("{}:{} {}", self.file, self.line, self.kind)
    }
}

/// There must be a report for each mark, and a mark for each report. Ranks may repeat a report.
pub fn compare(marks: &[Mark], reports: &[Report]) -> Result<()> {
    let (mut faults, mut expected) = (BTreeSet::new(), BTreeSet::new());
    for mark in marks {
        let Some(site) = reports.iter().find(|report| mark.is_met_by(report)).map(Report::site) else {
            faults.insert(format!("missing report {mark}"));
            continue;
        };
        for text in &mark.texts {
            if !reports.iter().any(|report| report.site() == site && report.text.contains(text)) {
                faults.insert(format!("the report {site} lacks {text:?}"));
            }
        }
        expected.insert(site);
    }
    let unexpected = reports.iter().map(Report::site).filter(|site| !expected.contains(site));
    faults.extend(unexpected.map(|site| format!("unexpected report {site}")));
    ensure!(faults.is_empty(), "{}", Vec::from_iter(faults).join("\n"));
    Ok(())
}
