//! The file of reports to leave out: one `KIND:GLOB` on each line.

use crate::model::Origin;
use crate::sys::log;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use typeart_layout::finding::{Kind, Plain};
use wildmatch::WildMatch;

const MAX_BYTES: u64 = 16 << 20;
/// How many bad lines are named. Every process of a job names them.
const MAX_COMPLAINTS: usize = 5;
const VERSION: &str = "1";

struct Rule {
    /// `None` for every kind.
    kind: Option<Kind>,
    glob: WildMatch,
}

pub struct Suppressions(Vec<Rule>);

fn rule(line: &str) -> Result<Option<Rule>, String> {
    let (kind, glob) = line.split_once([':', ' ', '\t']).unwrap_or((line, ""));
    let glob = glob.trim_start_matches([':', ' ', '\t']);
    if glob.is_empty() {
        return Err("expected KIND:GLOB".into());
    }
    let kind = match Kind::named(kind) {
        None if kind == "*" => None,
        None if kind.eq_ignore_ascii_case("version") && glob == VERSION => return Ok(None),
        None if kind.eq_ignore_ascii_case("version") => {
            return Err(format!("this typeart reads version {VERSION} of the format"));
        }
        None => {
            let kinds: Vec<_> = Kind::ALL.iter().map(|kind| kind.name()).collect();
            return Err(format!("'{}' is not one of {} and *", Plain(kind), kinds.join(", ")));
        }
        known => known,
    };
    Ok(Some(Rule { kind, glob: WildMatch::new(glob) }))
}

impl Suppressions {
    pub const NONE: Self = Self(Vec::new());

    /// What cannot be read is named in a warning, and suppresses nothing.
    pub fn read(path: &Path) -> Self {
        let mut bytes = Vec::new();
        let read =
            File::open(path).and_then(|file| match file.take(MAX_BYTES + 1).read_to_end(&mut bytes)? {
                length if length as u64 > MAX_BYTES => Err(io::Error::other("it is larger than 16 MiB")),
                _ if bytes.contains(&0) => Err(io::Error::other("it is not text in UTF-8")),
                _ => Ok(()),
            });
        if let Err(error) = read {
            log::warn(format_args!("cannot read the suppressions file {path:?}: {error}"));
            return Self::NONE;
        }
        let mut bad = 0;
        let suppressions = Self::parse(&String::from_utf8_lossy(&bytes), |line, problem| {
            bad += 1;
            if bad <= MAX_COMPLAINTS {
                log::warn(format_args!(
                    "line {line} of the suppressions file {path:?} is ignored: {problem}"
                ));
            }
        });
        if bad > MAX_COMPLAINTS {
            log::warn(format_args!("in all, {bad} lines of the suppressions file {path:?} are ignored"));
        }
        suppressions
    }

    fn parse(text: &str, mut complain: impl FnMut(usize, String)) -> Self {
        let lines = text.trim_start_matches('\u{feff}').lines().flat_map(|line| line.split('\r')).enumerate();
        let rules = lines.filter_map(|(index, line)| {
            let line = line.split(" #").next()?.trim();
            let parsed = if line.is_empty() || line.starts_with('#') { Ok(None) } else { rule(line) };
            parsed.map_err(|problem| complain(index + 1, problem)).ok()?
        });
        Self(rules.collect())
    }

    /// A glob may match the function, the file, or the file without some of its leading folders.
    pub fn cover(&self, kind: Kind, site: &Origin) -> bool {
        let tails = site.file.match_indices('/').map(|(slash, _)| &site.file[slash + 1..]);
        let names = tails.chain([site.file, site.function]);
        let applies = |rule: &&Rule| rule.kind.is_none_or(|only| only == kind);
        self.0.iter().filter(applies).any(|rule| names.clone().any(|name| rule.glob.matches(name)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use typeart_layout::Purpose;

    fn covers(text: &str) -> bool {
        let site = Origin { file: "/src/io/halo.c", function: "ns::swap", ..Origin::nowhere(Purpose::Call) };
        Suppressions::parse(text, |line, problem| panic!("{line}: {problem}"))
            .cover(Kind::TypeMismatch, &site)
    }

    #[test]
    fn a_rule_needs_its_kind_and_a_whole_name() {
        for text in ["type-mismatch:halo.c", "*:io/*", "type-mismatch:ns::s?ap", "*:/src/*.c", "*:*"] {
            assert!(covers(text), "{text}");
        }
        for text in ["signedness:halo.c", "type-mismatch:halo", "*:alo.c", "# *:*", ""] {
            assert!(!covers(text), "{text}");
        }
    }

    #[test]
    fn a_file_reads_the_same_however_it_was_saved() {
        assert!(covers("\u{feff}Version: 1\r\n\r\n  Type-Mismatch : halo.c  # legacy\t\r\n"));
        assert!(covers("signedness:x\rtype-mismatch halo.c"));
    }

    #[test]
    fn a_bad_line_is_named_and_the_others_hold() {
        let mut lines = Vec::new();
        let parsed =
            Suppressions::parse("typo:a.c\n*:a.c\nsignedness\nversion:2", |line, _| lines.push(line));
        assert_eq!((lines, parsed.0.len()), (vec![1, 3, 4], 1));
    }
}
