//! Knows a finding again after the sources were edited or moved.
//!
//! A fingerprint holds no line number and no message. It hashes the kind and, for each frame and the origin,
//! the file's name from the root, the function and the line's text without its spaces. Findings that agree in
//! all of that are numbered in the order of their lines.

use super::merge::Site;
use super::sources::{Sources, last_part};
use anyhow::{Context, Result, ensure};
use percent_encoding::percent_decode_str;
use serde::Deserialize;
use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;
use typeart_layout::finding::Location;
use xxhash_rust::xxh3::Xxh3;

/// In a result's `partialFingerprints`. Stored baselines hold these, so another recipe needs another key.
pub const FINGERPRINT_KEY: &str = "typeartFinding/v1";

fn without_spaces(line: &str) -> String {
    line.split_whitespace().collect()
}

pub fn set_fingerprints(sites: &mut [Site], sources: &mut Sources) {
    let mut alike = HashMap::<u64, u32>::new();
    for site in sites {
        let (finding, mut hash) = (&site.finding, Xxh3::new());
        hash.update(finding.kind.as_bytes());
        for at in [&finding.location].into_iter().chain(&finding.stack).chain(&finding.origin) {
            let name = sources.name(at);
            // Outside the root, folders differ from one machine to the next.
            let name = if name.starts_with('/') { last_part(&name) } else { &name };
            let text = without_spaces(sources.line(at).unwrap_or_default());
            hash.update(format!("\0{name}\0{}\0{text}", at.function).as_bytes());
        }
        let number = alike.entry(hash.digest()).or_default();
        *number += 1;
        site.fingerprint = format!("{:016x}:{number}", hash.digest());
    }
}

// The parts of SARIF that a baseline needs. The reader skips all else without storing it.

#[derive(Deserialize)]
struct Log {
    runs: Vec<Run>,
}

#[derive(Deserialize)]
struct Run {
    tool: Tool,
    #[serde(default)]
    results: Vec<Entry>,
}

#[derive(Deserialize)]
struct Tool {
    driver: Named,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Named {
    name: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Entry {
    rule_id: String,
    partial_fingerprints: HashMap<String, String>,
    locations: First,
    related_locations: First,
}

/// The first of a list of locations.
#[derive(Default, Deserialize)]
#[serde(from = "Vec<serde_json::Value>")]
struct First(Place);

#[derive(Default)]
struct Place {
    /// Without its folders, which a result without a fingerprint has as some compiler was given them.
    file: String,
    function: String,
    line: u64,
    /// Without its spaces. `None` if the source was not at hand.
    text: Option<String>,
}

impl From<Vec<serde_json::Value>> for First {
    fn from(list: Vec<serde_json::Value>) -> Self {
        let Some(first) = list.first() else { return Self::default() };
        let physical = &first["physicalLocation"];
        let uri = physical["artifactLocation"]["uri"].as_str().unwrap_or_default();
        Self(Place {
            file: percent_decode_str(last_part(uri)).decode_utf8_lossy().into(),
            function: first["logicalLocations"][0]["name"].as_str().unwrap_or_default().into(),
            line: physical["region"]["startLine"].as_u64().unwrap_or_default(),
            text: physical["contextRegion"]["snippet"]["text"].as_str().map(without_spaces),
        })
    }
}

impl Place {
    fn of(at: &Location, sources: &mut Sources) -> Self {
        let (file, text) = (last_part(&at.file).into(), sources.line(at).map(without_spaces));
        Self { file, function: at.function.clone(), line: at.line.into(), text }
    }

    fn is(&self, other: &Self) -> bool {
        let texts = self.text.as_ref().zip(other.text.as_ref());
        texts.map_or(self.line == other.line, |(ours, theirs)| ours == theirs) && self.file == other.file
    }
}

/// A result without a fingerprint, and so without a stack: the first finding at some API call.
struct Bare {
    call: Place,
    first_note: Place,
    is_claimed: bool,
}

#[derive(Default)]
pub struct Baseline {
    fingerprints: HashSet<String>,
    /// By kind, file and function.
    bare: HashMap<[String; 3], Vec<Bare>>,
}

impl Baseline {
    pub fn read(path: &Path) -> Result<Self> {
        const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
        let mut file = BufReader::new(File::open(path)?);
        if file.fill_buf()?.starts_with(BYTE_ORDER_MARK) {
            file.consume(BYTE_ORDER_MARK.len());
        }
        let mut log: Log = serde_json::from_reader(file).context("it is not a SARIF log in UTF-8")?;
        log.runs.retain(|run| run.tool.driver.name == "typeart");
        ensure!(!log.runs.is_empty(), "it holds no run of typeart");
        let mut baseline = Self::default();
        for mut entry in log.runs.into_iter().flat_map(|run| run.results) {
            if let Some(fingerprint) = entry.partial_fingerprints.remove(FINGERPRINT_KEY) {
                baseline.fingerprints.insert(fingerprint);
            } else {
                let (call, first_note) = (entry.locations.0, entry.related_locations.0);
                let key = [entry.rule_id, call.file.clone(), call.function.clone()];
                baseline.bare.entry(key).or_default().push(Bare { call, first_note, is_claimed: false });
            }
        }
        Ok(baseline)
    }

    /// A bare result stands for the findings with its call and its buffer. If there are none, it stands for
    /// one finding at its call, since the buffer may be told by another line now. It never stands for all
    /// that go through a wrapper.
    pub fn mark(mut self, sites: &mut [Site], sources: &mut Sources) {
        // A report that stands for the rest of its call's findings may hide a new one.
        let mut sites: Vec<_> = sites.iter_mut().filter(|site| !site.finding.stands_for_rest()).collect();
        sites.iter_mut().for_each(|site| site.is_in_baseline = self.fingerprints.contains(&site.fingerprint));
        for needs_buffer in [true, false] {
            for site in sites.iter_mut().filter(|site| !site.is_in_baseline) {
                let (finding, call) = (&site.finding, Place::of(site.finding.call(), sources));
                let key = [finding.kind.clone(), call.file.clone(), call.function.clone()];
                let Some(candidates) = self.bare.get_mut(&key) else { continue };
                let notes: Vec<_> =
                    finding.notes.iter().map(|note| Place::of(&note.location, sources)).collect();
                let has_buffer = |note: &Place| {
                    notes.iter().any(|ours| note.is(ours)) || note.file.is_empty() && finding.origin.is_none()
                };
                let stands_for = |bare: &&mut Bare| match needs_buffer {
                    true => bare.call.is(&call) && has_buffer(&bare.first_note),
                    false => !bare.is_claimed && (bare.call.text.is_none() || bare.call.is(&call)),
                };
                if let Some(bare) = candidates.iter_mut().find(stands_for) {
                    (bare.is_claimed, site.is_in_baseline) = (true, true);
                }
            }
        }
    }
}
