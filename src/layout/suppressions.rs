//! The file of findings to leave out, as the runtime and `typeart` read it. docs/reports.md has the format.
//!
//! A plain line, `KIND:GLOB`, is about the API call. A line with places, `KIND@stack:GLOB @origin:"NAME"`, says
//! where each of its patterns must match. The places follow the kind because any text after the first colon
//! is a valid glob of a plain line.

use crate::finding::{Finding, Kind, Location, Plain, is_active};
use std::io::{self, Read};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use wildmatch::WildMatch;

const MAX_BYTES: u64 = 16 << 20;
/// How many bad lines are named. Every process of a job names them.
const MAX_COMPLAINTS: usize = 5;
const VERSION: &str = "1";
const BLANKS: [char; 2] = [' ', '\t'];

#[derive(Clone, Copy)]
enum Place {
    Call,
    Stack,
    Origin,
}

const PLACES: [(&str, Place); 3] =
    [("call", Place::Call), ("stack", Place::Stack), ("origin", Place::Origin)];

enum Pattern {
    Glob(WildMatch),
    Exact(String),
}

impl Pattern {
    fn matches(&self, name: &str) -> bool {
        match self {
            Self::Glob(glob) => glob.matches(name),
            Self::Exact(text) => text == name,
        }
    }

    /// The file may lose some of its leading folders.
    fn matches_file(&self, file: &str) -> bool {
        self.matches(file) || file.match_indices('/').any(|(slash, _)| self.matches(&file[slash + 1..]))
    }

    fn matches_as_written(&self, at: &Location) -> bool {
        self.matches(&at.function) || self.matches_file(&at.file)
    }

    fn matches_resolved(&self, at: &Location) -> bool {
        self.matches_as_written(at) || self.matches_file(&at.path())
    }
}

enum Test {
    Plain(Pattern),
    /// All must hold.
    Placed(Vec<(Place, Pattern)>),
}

pub struct Rule {
    /// In its file, from 1.
    pub line: usize,
    /// The line as it was written.
    pub text: String,
    /// `None` for every kind.
    kind: Option<Kind>,
    test: Test,
    has_matched: AtomicBool,
}

impl Rule {
    /// Whether [`Suppressions::cover`] has been asked about a finding that this rule covers.
    pub fn has_matched(&self) -> bool {
        self.has_matched.load(Relaxed)
    }

    /// The name of the file by which a process tells `typeart run` that the rule has matched.
    pub fn mark(&self) -> String {
        format!("{:016x}.matched", xxhash_rust::xxh3::xxh3_64(self.text.as_bytes()))
    }

    pub fn unmatched(&self) -> String {
        format!("line {} of the suppressions file matched nothing: {}", self.line, Plain(&self.text))
    }

    fn covers(&self, finding: &Finding) -> bool {
        if self.kind.is_some_and(|kind| kind.name() != finding.kind) {
            return false;
        }
        // A program's entry calls too much for its name to stand for one misuse.
        let is_caller =
            |name: &str| finding.stack.get(1).is_some_and(|at| at.function == name && !at.is_entry());
        match &self.test {
            // A plain line never sees the compile directory: `src/*` would match all of /home/me/src.
            Test::Plain(pattern) => {
                pattern.matches_as_written(finding.call())
                    || matches!(pattern, Pattern::Exact(name) if is_caller(name))
            }
            Test::Placed(tests) => tests.iter().all(|(place, pattern)| {
                let matches = |at| pattern.matches_resolved(at);
                match place {
                    Place::Call => matches(finding.call()),
                    Place::Stack => matches(&finding.location) || finding.stack.iter().any(matches),
                    Place::Origin => finding.origin.as_ref().is_some_and(matches),
                }
            }),
        }
    }
}

fn pattern(glob: &str) -> Pattern {
    if glob.contains(['*', '?']) { Pattern::Glob(WildMatch::new(glob)) } else { Pattern::Exact(glob.into()) }
}

fn without_comment(text: &str) -> &str {
    let comment = text.match_indices(BLANKS).find(|(at, _)| text[at + 1..].starts_with('#'));
    text[..comment.map_or(text.len(), |it| it.0)].trim()
}

fn kind(name: &str) -> Result<Option<Kind>, String> {
    match Kind::named(name) {
        None if name != "*" => {
            let kinds: Vec<_> = Kind::ALL.iter().map(|kind| kind.name()).collect();
            Err(format!("'{}' is not one of {} and *", Plain(name), kinds.join(", ")))
        }
        kind => Ok(kind),
    }
}

/// Writes a name so that it matches only itself.
pub fn quote(name: &str) -> String {
    let escape = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        _ if is_active(c) => c.escape_unicode().to_string(),
        _ => c.to_string(),
    };
    format!("\"{}\"", name.chars().map(escape).collect::<String>())
}

/// Reads on from an opening quote. Gives the name, and what follows its closing quote.
fn unquote(mut text: &str) -> Option<(String, &str)> {
    let mut name = String::new();
    loop {
        let (plain, rest) = text.split_at(text.find(['"', '\\'])?);
        name += plain;
        if let Some(rest) = rest.strip_prefix('"') {
            return Some((name, rest));
        } else if let Some(code) = rest.strip_prefix("\\u{") {
            let (digits, rest) = code.split_once('}')?;
            name.push(char::from_u32(u32::from_str_radix(digits, 16).ok()?)?);
            text = rest;
        } else {
            name.push(rest[1..].chars().next().filter(|c| matches!(c, '"' | '\\'))?);
            text = &rest[2..];
        }
    }
}

fn placed(mut text: &str) -> Result<Test, String> {
    let mut tests = Vec::new();
    while !text.is_empty() && !text.starts_with('#') {
        let (name, rest) =
            text.strip_prefix('@').and_then(|text| text.split_once(':')).ok_or("expected @PLACE:GLOB")?;
        let Some(&(_, place)) = PLACES.iter().find(|(known, _)| known.eq_ignore_ascii_case(name.trim()))
        else {
            return Err(format!("'@{}' is not one of @call, @stack and @origin", Plain(name)));
        };
        let (pattern, rest) = match rest.trim_start().strip_prefix('"') {
            Some(quoted) => {
                let (name, rest) = unquote(quoted)
                    .ok_or(r#"a quoted name must be closed, and its escapes are \", \\ and \u{HEX}"#)?;
                (Pattern::Exact(name), rest)
            }
            None => {
                let ends = |&(at, _): &(usize, &str)| rest[at + 1..].starts_with(['@', '#']);
                let (glob, rest) =
                    rest.split_at(rest.match_indices(BLANKS).find(ends).map_or(rest.len(), |it| it.0));
                (pattern(glob.trim()), rest)
            }
        };
        if matches!(&pattern, Pattern::Exact(name) if name.is_empty()) {
            return Err("expected @PLACE:GLOB".into());
        }
        tests.push((place, pattern));
        text = rest.trim_start();
    }
    Ok(Test::Placed(tests))
}

/// `None` for a line that holds no rule.
fn rule(line: &str) -> Result<Option<(Option<Kind>, Test)>, String> {
    let line = line.trim();
    if line.is_empty() || line.starts_with('#') {
        return Ok(None);
    }
    let (name, rest) = line.split_at(line.find([':', '@', ' ', '\t']).unwrap_or(line.len()));
    if rest.trim_start().starts_with('@') {
        return Ok(Some((kind(name)?, placed(rest.trim_start())?)));
    }
    if let Some(Ok(test @ Test::Placed(_))) =
        rest.split_once('@').filter(|it| it.0.trim() == ":").map(|it| placed(&rest[it.0.len()..]))
    {
        return Ok(Some((kind(name)?, test)));
    }
    match without_comment(rest).trim_start_matches([':', ' ', '\t']) {
        "" => Err("expected KIND:GLOB".into()),
        VERSION if name.eq_ignore_ascii_case("version") => Ok(None),
        _ if name.eq_ignore_ascii_case("version") => {
            Err(format!("this typeart reads version {VERSION} of the format"))
        }
        glob => Ok(Some((kind(name)?, Test::Plain(pattern(glob))))),
    }
}

#[derive(Default)]
pub struct Suppressions(Vec<Rule>);

impl Suppressions {
    pub const NONE: Self = Self(Vec::new());

    /// A bad line suppresses nothing, and `warn` gets a sentence about it. `name` is the file's, quoted.
    pub fn read(file: impl Read, name: &str, mut warn: impl FnMut(String)) -> io::Result<Self> {
        let mut bytes = Vec::new();
        if file.take(MAX_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_BYTES {
            return Err(io::Error::other("it is larger than 16 MiB"));
        } else if bytes.contains(&0) {
            return Err(io::Error::other("it is not text in UTF-8"));
        }
        let mut bad = 0;
        let suppressions = Self::parse(&String::from_utf8_lossy(&bytes), |line, problem| {
            bad += 1;
            if bad <= MAX_COMPLAINTS {
                warn(format!("line {line} of the suppressions file {name} is ignored: {problem}"));
            }
        });
        if bad > MAX_COMPLAINTS {
            warn(format!("in all, {bad} lines of the suppressions file {name} are ignored"));
        }
        Ok(suppressions)
    }

    fn parse(text: &str, mut complain: impl FnMut(usize, String)) -> Self {
        let lines = text.trim_start_matches('\u{feff}').lines().flat_map(|line| line.split('\r'));
        let rules = lines.zip(1..).filter_map(|(text, line)| {
            let (kind, test) = rule(text).map_err(|problem| complain(line, problem)).ok()??;
            Some(Rule { line, text: text.trim().into(), kind, test, has_matched: AtomicBool::new(false) })
        });
        Self(rules.collect())
    }

    pub fn rules(&self) -> &[Rule] {
        &self.0
    }

    /// Every rule that covers the finding, in the file's order.
    pub fn matching<'a>(&'a self, finding: &Finding) -> impl Iterator<Item = &'a Rule> {
        self.0.iter().filter(|rule| rule.covers(finding))
    }

    pub fn cover(&self, finding: &Finding) -> bool {
        self.matching(finding).inspect(|rule| rule.has_matched.store(true, Relaxed)).count() != 0
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::finding::Severity;

    fn at(file: &str, function: &str) -> Location {
        Location {
            file: file.into(),
            function: function.into(),
            directory: "/me/app".into(),
            line: 1,
            column: 1,
        }
    }

    fn finding(stack: &[Location]) -> Finding {
        Finding {
            version: 1,
            kind: "type-mismatch".into(),
            severity: Severity::Error,
            location: stack[0].clone(),
            message: String::new(),
            notes: Vec::new(),
            stack: stack.into(),
            origin: Some(at("mesh/grid.c", "make_grid")),
            rank: None,
            count: 1,
        }
    }

    fn parse(text: &str) -> Suppressions {
        Suppressions::parse(text, |line, problem| panic!("{line}: {problem}"))
    }

    fn covers(text: &str) -> bool {
        let callers = [at("lib/pack.c", "pack"), at("lib/step.c", "step"), at("main.c", "main")];
        parse(text).cover(&finding(&[&[at("/src/io/halo.c", "ns::swap")], &callers[..]].concat()))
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
    fn a_plain_line_reaches_only_the_direct_caller_and_only_by_its_exact_name() {
        assert!(covers("type-mismatch:pack"));
        for text in ["*:pac?", "*:pack.c", "*:lib/*", "*:step", "*:main", "*:make_grid", "*:grid.c"] {
            assert!(!covers(text), "{text}");
        }
        let from_main = finding(&[at("comm.c", "share"), at("main.c", "main")]);
        assert!(!parse("*:main\n*:app/*").cover(&from_main));
        assert!(!parse("*:HEAT").cover(&finding(&[at("comm.f90", "share"), at("heat.F90", "HEAT")])));
        assert!(parse("*:main").cover(&finding(&[at("main.c", "main")])));
    }

    #[test]
    fn a_plain_line_holds_for_the_call_when_the_first_line_has_moved() {
        let stack = [at("/usr/include/boost/mpi.hpp", "send"), at("src/app.cpp", "solve")];
        let moved = Finding { location: stack[1].clone(), ..finding(&stack) };
        assert!(parse("*:boost/*").cover(&moved));
        assert!(!parse("*:src/*").cover(&moved));
    }

    #[test]
    fn every_place_of_a_line_must_match() {
        for text in [
            "*@stack:main",
            "*@stack:app/lib/* # old",
            "* @Origin: mesh/*",
            "*:@stack:main",
            "type-mismatch: @stack:step",
            "type-mismatch@call:ns::* @stack:\"step\"\t@origin:make_grid",
        ] {
            assert!(covers(text), "{text}");
        }
        for text in
            ["*@call:pack", "*@origin:main", "*@stack:make_grid", "*@stack:step @origin:x", "*@stack:\"*\""]
        {
            assert!(!covers(text), "{text}");
        }
    }

    #[test]
    fn a_quoted_name_matches_only_itself() {
        for name in
            ["operator*", "a?b", "x #y @call:z", " \"\\ ", "two\nlines\r\u{202e}\0", "\\u{41}", "größe"]
        {
            let rules = parse(&format!("*@call:{} # why", quote(name)));
            assert!(rules.cover(&finding(&[at("a.c", name)])), "{name}");
            assert!(!rules.cover(&finding(&[at("a.c", "operator+"), at("a.c", name)])), "{name}");
        }
    }

    #[test]
    fn the_lines_that_match_are_told() {
        let (rules, finding) = (parse("*:f\n\n*:g\n*@stack:a.c"), finding(&[at("a.c", "f")]));
        assert_eq!(rules.matching(&finding).map(|rule| rule.line).collect::<Vec<_>>(), [1, 4]);
    }

    #[test]
    fn a_file_reads_the_same_however_it_was_saved() {
        assert!(covers("\u{feff}Version: 1\r\n\r\n  Type-Mismatch : halo.c  # legacy\t\r\n"));
        assert!(covers("type-mismatch:halo.c\t# why"));
        assert!(covers("signedness:x\rtype-mismatch halo.c"));
    }

    #[test]
    fn a_bad_line_is_named_and_the_others_hold() {
        let mut lines = Vec::new();
        let text = "typo:a.c\n*:a.c\nsignedness\nversion:2\n*@top:f\n*@call:\"f\n*@call:\n*@call:\"f\" g\n*@call:\"\\";
        let parsed = Suppressions::parse(text, |line, _| lines.push(line));
        assert_eq!((lines, parsed.0.len()), (vec![1, 3, 4, 5, 6, 7, 8, 9], 1));
    }
}
