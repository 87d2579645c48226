//! Findings as a SARIF 2.1.0 log, with what GitHub's code scanning needs. Each result is made, written on one
//! line and dropped.

use super::Findings;
use super::baseline::FINGERPRINT_KEY;
use super::merge::Site;
use super::sources::Sources;
use crate::cli::json;
use crate::driver::messages::say;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use serde_json::{Value, json};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use typeart_layout::finding::{Kind, Location};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');
const ROOT: &str = "%SRCROOT%";
const GITHUB_MAX_RESULTS: usize = 25_000;

/// SARIF reads `{0}` in a message as a placeholder.
fn without_placeholders(text: &str) -> String {
    text.replace('{', "{{").replace('}', "}}")
}

/// SARIF reads `[text](target)` in a message as a link.
fn literal(text: &str) -> String {
    without_placeholders(&text.replace("](", "\\]("))
}

fn link(text: &str, id: usize) -> String {
    let text = text.replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]");
    format!("[{}]({id})", without_placeholders(&text))
}

/// An object from values that are moved in. `json!` would copy them.
fn object<const N: usize>(members: [(&str, Value); N]) -> Value {
    members.into_iter().collect()
}

fn text(text: String) -> Value {
    object([("text", text.into())])
}

/// The word at the column, or the whole line if the column is unknown.
fn region(at: &Location, line: Option<&str>) -> Value {
    let bytes = (at.column as usize).saturating_sub(1);
    let (start, length) = match line.and_then(|line| line.split_at_checked(bytes)) {
        Some((before, rest)) => {
            let word = rest.chars().take_while(|&c| at.column == 0 || c.is_alphanumeric() || c == '_');
            (before.chars().count() + 1, word.count())
        }
        None => (bytes + 1, 1),
    };
    json!({"startLine": at.line, "startColumn": start, "endLine": at.line, "endColumn": start + length.max(1)})
}

fn location(at: &Location, sources: &mut Sources) -> Value {
    let (mut location, name) = (json!({}), sources.name(at));
    if !name.is_empty() {
        let uri = percent_encode(name.as_bytes(), ESCAPED).to_string();
        location["physicalLocation"]["artifactLocation"] = match name.starts_with('/') {
            true => json!({"uri": format!("file://{uri}")}),
            false => json!({"uri": uri, "uriBaseId": ROOT}),
        };
    }
    if !name.is_empty() && at.line != 0 {
        location["physicalLocation"]["region"] = region(at, sources.line(at));
    }
    if !at.function.is_empty() {
        location["logicalLocations"] = json!([{"name": at.function, "kind": "function"}]);
    }
    location
}

/// GitHub needs a file for every result.
fn primary(site: &Site, sources: &mut Sources) -> Value {
    let finding = &site.finding;
    let mut places = [&finding.location].into_iter().chain(finding.notes.iter().map(|note| &note.location));
    let Some(at) = places.find(|at| !at.file.is_empty()) else {
        let mut root = location(&finding.location, sources);
        root["physicalLocation"] = json!({"artifactLocation": {"uri": ".", "uriBaseId": ROOT}});
        return root;
    };
    let mut location = location(at, sources);
    if let Some(line) = sources.line(at) {
        location["physicalLocation"]["contextRegion"] =
            json!({"startLine": at.line, "snippet": {"text": line}});
    }
    location
}

fn result(site: &Site, has_baseline: bool, sources: &mut Sources) -> Value {
    let finding = &site.finding;
    let mut message = literal(&format!("{} ({})", finding.message, site.occurrences()));
    let mut related = Vec::new();
    // GitHub shows a related location only where the message links to it.
    for note in &finding.notes {
        message.push('\n');
        if note.location.file.is_empty() {
            message += &literal(&note.message);
        } else {
            let (mut place, id) = (location(&note.location, sources), related.len() + 1);
            (place["id"], place["message"]) = (id.into(), text(literal(&note.message)));
            related.push(place);
            message += &link(&note.message, id);
        }
    }
    let mut result = object([
        ("ruleId", json!(finding.kind)),
        ("level", json!(finding.severity)),
        ("message", text(message)),
        ("locations", vec![primary(site, sources)].into()),
        ("relatedLocations", related.into()),
        // GitHub reads only the first key. The hash that it would make itself is one for all callers of a wrapper.
        (
            "partialFingerprints",
            json!({"primaryLocationLineHash": site.fingerprint, FINGERPRINT_KEY: site.fingerprint}),
        ),
        ("occurrenceCount", finding.count.max(1).into()),
        ("properties", json!({"ranks": site.ranks})),
    ]);
    if has_baseline {
        result["baselineState"] = if site.is_in_baseline { "unchanged" } else { "new" }.into();
    }
    if !finding.stack.is_empty() {
        let frames = finding.stack.iter().map(|at| object([("location", location(at, sources))]));
        let frames: Vec<_> = frames.collect();
        // GitHub shows no stacks, but code flows, which run from the outermost frame.
        let has_file = |frame: &&Value| !frame["location"]["physicalLocation"].is_null();
        let steps: Vec<_> = frames.iter().rev().filter(has_file).cloned().collect();
        result["stacks"] = vec![object([("frames", frames.into())])].into();
        if steps.len() > 1 {
            let thread = object([("locations", steps.into())]);
            result["codeFlows"] = vec![object([("threadFlows", vec![thread].into())])].into();
        }
    }
    result
}

fn rule(kind: Kind) -> Value {
    let suppress =
        format!("If the use is meant, add the line {}:FUNCTION to the file of suppressions.", kind.name());
    json!({
        "id": kind.name(),
        "shortDescription": {"text": kind.summary()},
        "fullDescription": {"text": format!("{}. typeart saw this while the program ran.", kind.summary())},
        "help": {"text": format!("{} {suppress}", kind.advice())},
        "defaultConfiguration": {"level": if kind == Kind::Signedness { "warning" } else { "error" }},
        "properties": {"tags": ["correctness"]},
    })
}

impl Findings {
    /// Those in the baseline are written too, so that the log can be the next baseline.
    pub fn write_sarif(&mut self, out: &mut impl Write) -> io::Result<()> {
        if self.sites.len() > GITHUB_MAX_RESULTS {
            let count = self.sites.len();
            say(
                "warning",
                format_args!("the log has {count} results, and GitHub takes at most {GITHUB_MAX_RESULTS}"),
            );
        }
        let rules: Value = Kind::ALL.iter().copied().map(rule).collect();
        let tool =
            json!({"driver": {"name": "typeart", "version": env!("CARGO_PKG_VERSION"), "rules": rules}});
        let root = self.sources.root().join("");
        let root = json!({ROOT: {"uri": format!("file://{}", percent_encode(root.as_os_str().as_bytes(), ESCAPED))}});
        writeln!(
            out,
            r#"{{"$schema":"https://json.schemastore.org/sarif-2.1.0.json","version":"2.1.0","runs":[{{"#
        )?;
        writeln!(out, r#""tool":{},"#, json::line(&tool))?;
        write!(
            out,
            r#""originalUriBaseIds":{},"columnKind":"unicodeCodePoints","results":["#,
            json::line(&root)
        )?;
        for (index, site) in self.sites.iter().enumerate() {
            let result = result(site, self.has_baseline, &mut self.sources);
            write!(out, "{}\n{}", if index == 0 { "" } else { "," }, json::line(&result))?;
        }
        writeln!(out, "\n]}}]}}")
    }
}
