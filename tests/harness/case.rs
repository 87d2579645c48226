//! Reads a case's directives. tests/README.md describes them.

use crate::marks::{Mark, comment_start};
use crate::support::platform::Platform;
use crate::support::shell::unseen_failure;
use anyhow::{Context, Result, bail, ensure};
use regex_lite::Regex;
use std::fs;
use std::path::{Path, PathBuf};

const LEVELS: [&str; 2] = ["-O0", "-O2"];
const DEFAULT_BUILD: &str = "$TYPEART $SOURCE $LIBS -o test";

#[derive(Default)]
pub struct Case {
    /// The case's own file is the first.
    pub files: Vec<File>,
    pub configurations: Vec<Configuration>,
    /// Assignments, in the shell's syntax.
    pub environment: Vec<String>,
    pub steps: Vec<Step>,
}

pub struct File {
    pub origin: PathBuf,
    /// In the folder where the case runs.
    pub name: String,
    pub text: String,
    pub marks: Vec<Mark>,
}

#[derive(Clone)]
pub struct Configuration {
    pub platforms: Vec<&'static Platform>,
    pub flags: String,
    /// The Clang to run in place of the usual one.
    pub clang: Option<String>,
}

#[derive(Default)]
pub struct Step {
    pub command: String,
    pub is_build: bool,
    has_expectation: bool,
    pub status: Option<i32>,
    /// With `reports: marked`, the conditions that hold besides the platform's.
    marked: Option<Vec<String>>,
    /// From `report:`.
    reports: Vec<Mark>,
    pub passes: Option<usize>,
    pub stdout: Stream,
    pub stderr: Stream,
}

#[derive(Default)]
pub struct Stream {
    pub whole: Option<String>,
    pub parts: Vec<String>,
    pub patterns: Vec<Regex>,
}

impl File {
    fn new(origin: &Path, name: &Path, text: String) -> Result<Self> {
        let marks = Mark::all_in(origin, &text)?;
        Ok(Self { origin: origin.into(), name: name.to_string_lossy().into(), text, marks })
    }

    /// The text after each `prints:` comment.
    fn printed_lines(&self) -> impl Iterator<Item = &str> {
        let start = format!("{} prints: ", comment_start(&self.origin));
        self.text.lines().filter_map(move |line| Some(line.split_once(&start)?.1))
    }
}

impl Configuration {
    pub fn name(&self) -> String {
        let platforms: Vec<_> = self.platforms.iter().map(|platform| platform.name).collect();
        let clang = self.clang.iter().map(|clang| format!(" with {clang}"));
        format!("{} {}{}", platforms.join("+"), self.flags, String::from_iter(clang))
    }

    /// From `PLATFORM... [FLAGS]`.
    fn all_in(text: &str) -> Result<Vec<Self>> {
        let (names, flags) = text.split_at(text.find(" -").unwrap_or(text.len()));
        let levels = if flags.is_empty() { &LEVELS[..] } else { &[flags.trim()] };
        let mut all = Vec::new();
        for joined in names.split_whitespace() {
            let named = |name| Platform::named(name).with_context(|| format!("unknown platform '{name}'"));
            let platforms: Vec<_> = joined.split('+').map(named).collect::<Result<_>>()?;
            all.extend(levels.iter().map(|&flags| Self {
                platforms: platforms.clone(),
                flags: flags.into(),
                clang: None,
            }));
        }
        Ok(all)
    }
}

impl Stream {
    pub fn is_declared(&self) -> bool {
        self.whole.is_some() || !self.parts.is_empty() || !self.patterns.is_empty()
    }

    fn add_line(&mut self, line: &str) {
        self.whole.get_or_insert_default().extend([line, "\n"]);
    }
}

impl Step {
    fn new(command: &str, is_build: bool) -> Result<Self> {
        unseen_failure(command).map_or(Ok(()), |reason| bail!(reason))?;
        Ok(Self { command: command.into(), is_build, ..Self::default() })
    }

    pub fn expects_reports(&self) -> bool {
        self.marked.is_some() || !self.reports.is_empty()
    }

    fn expect(&mut self, name: &str, value: &str, files: &[File]) -> Result<()> {
        let stream = if name.starts_with("stdout") { &mut self.stdout } else { &mut self.stderr };
        match name {
            "stdout" | "stderr" => stream.add_line(value),
            "stdout-has" | "stderr-has" => stream.parts.push(value.into()),
            "stdout-matches" | "stderr-matches" => stream.patterns.push(Regex::new(value)?),
            "stdout-from" => {
                let file =
                    files.iter().find(|file| file.name == value).context("the case has no such file")?;
                ensure!(file.printed_lines().next().is_some(), "it has no `prints:` comment");
                file.printed_lines().for_each(|line| stream.add_line(line));
            }
            "status" => ensure!(self.status.replace(value.parse()?).is_none(), "it is given twice"),
            "passes" => ensure!(self.passes.replace(value.parse()?).is_none(), "it is given twice"),
            "report" => self.reports.push(Mark::with_position(value)?),
            "reports" => {
                ensure!(self.marked.is_none(), "it is given twice");
                match value.split_whitespace().collect::<Vec<_>>()[..] {
                    ["none"] => {}
                    ["marked", ref rest @ ..] => {
                        self.marked = Some(rest.iter().map(|&it| it.into()).collect())
                    }
                    _ => bail!("write `none` or `marked`"),
                }
            }
            _ => bail!("unknown directive"),
        }
        self.has_expectation = true;
        Ok(())
    }

    /// Whether this step, so configured, expects the report of a mark in one of the case's files.
    pub fn selects(&self, mark: &Mark, configuration: &Configuration) -> bool {
        self.marked.as_ref().is_some_and(|own| {
            let platforms = configuration.platforms.iter();
            let given =
                platforms.flat_map(|platform| platform.conditions.iter().copied().chain([platform.name]));
            mark.applies(&given.chain(own.iter().map(String::as_str)).collect::<Vec<_>>())
        })
    }
}

/// The name and value of a line that is a comment and starts with one word and a colon. Any word counts, so that
/// a misspelt directive is not passed over.
fn directive<'a>(line: &'a str, comment_start: &str) -> Option<(&'a str, &'a str)> {
    let (name, value) = line.trim_start().strip_prefix(comment_start)?.trim_start().split_once(':')?;
    let is_word = !name.is_empty() && name.chars().all(|it| it.is_ascii_alphabetic() || "-_".contains(it));
    let is_mark = ["expect", "prints"].contains(&name);
    (is_word && !is_mark && !value.starts_with(':')).then(|| (name, value.trim()))
}

impl Case {
    pub fn parse(path: &Path, text: &str) -> Result<Self> {
        let own = File::new(path, path.file_name().unwrap().as_ref(), text.into())?;
        let (mut case, mut variants) = (Self { files: vec![own], ..Self::default() }, Vec::new());
        for (number, line) in (1..).zip(text.lines()) {
            let Some((name, value)) = directive(line, comment_start(path)) else { continue };
            let added = case.add(name, value, &mut variants);
            added.with_context(|| format!("{}:{number}: '{name}'", path.display()))?;
        }
        if case.configurations.is_empty() {
            case.configurations = Configuration::all_in("host")?;
        }
        let mut distinct = case.configurations.clone();
        distinct
            .dedup_by(|a, b| a.platforms.iter().map(|it| it.name).eq(b.platforms.iter().map(|it| it.name)));
        for flags in variants {
            let with_flags = |base: &Configuration| Configuration { flags: flags.clone(), ..base.clone() };
            case.configurations.extend(distinct.iter().map(with_flags));
        }
        if !case.steps.iter().any(|step| step.is_build) {
            case.steps.insert(0, Step::new(DEFAULT_BUILD, true)?);
        }
        case.validate().with_context(|| path.display().to_string())?;
        Ok(case)
    }

    fn add(&mut self, name: &str, value: &str, variants: &mut Vec<String>) -> Result<()> {
        ensure!(!value.is_empty(), "it has no value");
        match name {
            "on" => self.configurations.extend(Configuration::all_in(value)?),
            "variant" => variants.push(value.into()),
            "env" => self.environment.push(value.into()),
            "files" => value.split_whitespace().try_for_each(|path| self.add_files(path))?,
            "build" | "run" => self.steps.push(Step::new(value, name == "build")?),
            _ => {
                let step = self.steps.last_mut().filter(|step| !step.is_build);
                step.context("unknown directive, or one that must follow `run:`")?.expect(
                    name,
                    value,
                    &self.files,
                )?;
            }
        }
        Ok(())
    }

    /// A file, or what a folder holds.
    fn add_files(&mut self, path: &str) -> Result<()> {
        let root = self.files[0].origin.with_file_name(path).canonicalize().context(path.to_owned())?;
        let base = if root.is_dir() { &root } else { root.parent().unwrap() };
        for entry in walkdir::WalkDir::new(&root).sort_by_file_name() {
            let origin = entry?.into_path();
            if origin.is_file() {
                self.files.push(File::new(
                    &origin,
                    origin.strip_prefix(base)?,
                    fs::read_to_string(&origin)?,
                )?);
            }
        }
        Ok(())
    }

    fn validate(&self) -> Result<()> {
        let runs: Vec<_> = self.steps.iter().filter(|step| !step.is_build).collect();
        ensure!(!runs.is_empty(), "the case expects nothing: it has no `run:`");
        ensure!(
            runs.iter().any(|run| !run.expects_reports()),
            "the case has no correct counterpart: add a run with `reports: none`"
        );
        for run in runs {
            ensure!(run.has_expectation, "`run: {}` expects nothing", run.command);
            let has_marks = |configuration| !self.expected_reports(run, configuration).is_empty();
            ensure!(
                !run.expects_reports() || self.configurations.iter().any(has_marks),
                "no mark applies to `run: {}`",
                run.command
            );
        }
        Ok(())
    }

    pub fn expected_reports(&self, step: &Step, configuration: &Configuration) -> Vec<Mark> {
        let marks = self.files.iter().flat_map(|file| &file.marks);
        marks.filter(|mark| step.selects(mark, configuration)).chain(&step.reports).cloned().collect()
    }
}

/// Each mark must be expected by some run of some case, or it would assert nothing.
pub fn check_marks_are_used(cases: &[&Case]) -> Result<()> {
    let is_used = |file: &File, mark: &Mark| {
        cases.iter().filter(|case| case.files.iter().any(|own| own.origin == file.origin)).any(|case| {
            case.steps.iter().any(|step| case.configurations.iter().any(|it| step.selects(mark, it)))
        })
    };
    for file in cases.iter().flat_map(|case| &case.files) {
        if let Some(mark) = file.marks.iter().find(|mark| !is_used(file, mark)) {
            bail!("{}: no run expects {mark}", file.origin.display());
        }
    }
    Ok(())
}
