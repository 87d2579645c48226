//! Findings as a SARIF 2.1.0 log.

use super::merge::{Merged, Site};
use super::text::Sources;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use std::io::{self, Write};
use typeart_layout::finding::{Kind, Location};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

/// SARIF reads `[text](target)` in a message as a link, and `{0}` as a placeholder.
fn message(text: &str) -> Value {
    json!({"text": text.replace("](", "\\](").replace('{', "{{").replace('}', "}}")})
}

fn location(at: &Location, sources: &mut Sources) -> Value {
    let mut location = json!({});
    if !at.file.is_empty() {
        let scheme = if at.file.starts_with('/') { "file://" } else { "" };
        let uri = format!("{scheme}{}", utf8_percent_encode(&at.file, ESCAPED));
        location["physicalLocation"] = json!({"artifactLocation": {"uri": uri}});
    }
    if !at.file.is_empty() && at.line != 0 {
        let mut region = json!({"startLine": at.line});
        let line = sources.line(at);
        if let Some(bytes) = (at.column as usize).checked_sub(1) {
            let before = line.and_then(|line| line.get(..bytes));
            region["startColumn"] = json!(before.map_or(bytes, |text| text.chars().count()) + 1);
        }
        location["physicalLocation"]["region"] = region;
        if let Some(text) = line {
            location["physicalLocation"]["contextRegion"] =
                json!({"startLine": at.line, "snippet": {"text": text}});
        }
    }
    if !at.function.is_empty() {
        location["logicalLocations"] = json!([{"name": at.function, "kind": "function"}]);
    }
    location
}

fn result(site: &Site, sources: &mut Sources) -> Value {
    let finding = &site.finding;
    let related = finding.notes.iter().enumerate().map(|(id, note)| {
        let mut related = location(&note.location, sources);
        (related["id"], related["message"]) = (json!(id), message(&note.message));
        related
    });
    json!({
        "ruleId": finding.kind,
        "level": finding.severity,
        "message": message(&format!("{} ({})", finding.message, site.occurrences())),
        "relatedLocations": related.collect::<Value>(),
        "locations": [location(&finding.location, sources)],
        "occurrenceCount": finding.count.max(1),
        "properties": {"ranks": site.ranks},
    })
}

pub fn write(merged: &Merged, sources: &mut Sources, out: &mut impl Write) -> io::Result<()> {
    let rule = |kind: &Kind| json!({"id": kind.name(), "shortDescription": {"text": kind.summary()}});
    let rules: Value = Kind::ALL.iter().map(rule).collect();
    let log = json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": "typeart", "version": env!("CARGO_PKG_VERSION"), "rules": rules}},
            "columnKind": "unicodeCodePoints",
            "results": merged.sites().map(|site| result(site, sources)).collect::<Value>(),
        }],
    });
    crate::cli::json::write(&log, out)
}
