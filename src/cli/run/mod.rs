//! `typeart run`: runs a job or a test suite, and then tells what all its processes found.
//!
//! The option `collect` names a fresh folder to every process. One that can write its findings there neither
//! prints them nor changes its status. One that cannot does both, so no finding is lost.

mod job;
mod processes;
mod signals;

use super::report::{BAD_INPUT, Findings, RUN_PREFIX, Review, ReviewArguments, files_in};
use crate::driver::messages::say;
use anyhow::{Context, Result};
use job::End;
use std::collections::BTreeSet;
use std::env;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::{self, Path, PathBuf};
use std::process::{Command, ExitCode};
use std::time::Duration;
use tempfile::TempDir;
use typeart_layout::finding::{LEFT_OUT_EXTENSION, wants_colour};
use typeart_layout::suppressions::Suppressions;
use typeart_options::{Options, launcher_variables, with_launcher_variables};

// The statuses that timeout(1) and shells use.
const TIMED_OUT: u8 = 124;
const CANNOT_RUN: u8 = 126;
const NOT_FOUND: u8 = 127;

#[derive(clap::Args)]
#[command(
    after_help = "The status is the command's. In place of 0, it is 1 if there was an error, and 2 if a file \
                        cannot be read or written. After --timeout it is 124."
)]
pub struct Arguments {
    /// End the command, and all that it started, after this time.
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
    /// Also write the findings to this file, as SARIF 2.1.0.
    #[arg(long, value_name = "FILE")]
    sarif: Option<PathBuf>,
    /// Keep the report files, in a new folder inside this one. Every node must see it.
    #[arg(long, value_name = "FOLDER")]
    reports: Option<PathBuf>,
    #[command(flatten)]
    review: ReviewArguments,
    /// A program, a launcher such as mpirun or srun, or a test runner such as ctest.
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let time = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    time.filter(|time| !time.is_zero()).ok_or("expected a number of seconds above 0")
}

/// Other nodes must see the folder, so the temporary folder is the last choice. Inside another `typeart run`,
/// the first is that one's, which then reads the files if this one is killed.
fn make_folder(kept: Option<&Path>, outer: Option<&Path>) -> Result<TempDir> {
    let make = |parent: &Path, prefix: &str| {
        tempfile::Builder::new().prefix(prefix).tempdir_in(path::absolute(parent)?)
    };
    if let Some(parent) = kept {
        let made = fs::create_dir_all(parent).and_then(|()| make(parent, RUN_PREFIX));
        let mut folder = made.with_context(|| format!("cannot make a folder in {parent:?}"))?;
        folder.disable_cleanup(true);
        return Ok(folder);
    }
    let parents = [outer.map(Path::to_owned), Some(".".into()), env::home_dir(), Some(env::temp_dir())];
    let make_hidden = |parent: &PathBuf| {
        let folder = make(parent, &format!(".{RUN_PREFIX}")).ok()?;
        // A test may check that the work tree is clean. A disk that is full may still have had room for the folder.
        fs::write(folder.path().join(".gitignore"), "*\n").is_ok().then_some(folder)
    };
    let folder = parents.iter().flatten().find_map(make_hidden);
    folder.context("cannot make a folder for the report files: name one with --reports")
}

fn command(arguments: &Arguments, options: &Options, folder: &Path) -> Result<Command> {
    let mut ours = vec![("TYPEART_COLLECT", OsString::from(folder))];
    // Suppressions are applied to the merged findings, which leaves the option to the user's tests. Only a
    // process that halts or counts must know them itself.
    if let Some(path) = &arguments.review.suppressions
        && options.suppressions.is_none()
        && (options.halt_on_error || options.stats)
    {
        ours.push(("TYPEART_SUPPRESSIONS", path::absolute(path)?.into()));
    }
    let inherited = with_launcher_variables(|name| env::var_os(name));
    let lookup = |name: &str| ours.iter().find(|it| it.0 == name).map(|it| it.1.clone()).or(inherited(name));
    let mut command = Command::new(&arguments.command[0]);
    command.args(&arguments.command[1..]);
    for (name, value) in launcher_variables(lookup) {
        match value {
            Some(value) => command.env(name, value),
            None => command.env_remove(name),
        };
    }
    Ok(command)
}

fn write_file(path: &Path, write: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>) -> io::Result<()> {
    let mut out = BufWriter::new(File::create(path)?);
    write(&mut out).and_then(|()| out.flush())
}

/// To standard error, where the processes would have printed. If that is closed, the status still tells.
fn print(findings: &mut Findings) {
    let colour = wants_colour(io::stderr().is_terminal(), |name| env::var_os(name));
    let mut out = BufWriter::new(io::stderr().lock());
    let _ = findings.write_text(colour, &mut out).and_then(|()| match findings.files {
        0 => Ok(()),
        _ => writeln!(out, "typeart: {}", findings.summary()),
    });
    drop(out);
    if findings.files == 0 {
        say(
            "warning",
            "no instrumented process ran, so nothing was checked. Build with this typeart's wrappers, \
             leave 'check' on, and see that other nodes can write to the current folder or to that of --reports",
        );
    }
}

/// The suppressions that no process has left a mark for. The processes have warned about any fault in the file.
fn list_unmatched(path: &Path, folder: &Path) {
    let suppressions =
        File::open(path).and_then(|file| Suppressions::read(file, "", drop)).unwrap_or_default();
    for rule in suppressions.rules().iter().filter(|rule| !folder.join(rule.mark()).exists()) {
        let _ = writeln!(io::stderr(), "typeart: {}", rule.unmatched());
    }
}

fn list_left_out(folder: &Path) {
    let paths = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let marks = paths.filter(|path| path.extension().is_some_and(|it| it == LEFT_OUT_EXTENSION));
    let warnings: BTreeSet<_> = marks.filter_map(|path| fs::read_to_string(path).ok()).collect();
    warnings.iter().for_each(|warning| say("warning", warning));
}

/// Hands the findings to an enclosing `typeart run`, since a test runner between the two may swallow them.
fn hand_on(findings: &Findings, folder: &Path, outer: &Path) -> io::Result<()> {
    let mut name = folder.file_name().unwrap_or_default().to_owned();
    name.push(".jsonl");
    write_file(&outer.join(name), |out| findings.write_report_file(out))
}

fn run_and_report(arguments: &Arguments) -> Result<End> {
    let review = Review::read(&arguments.review)?;
    let cannot_write = |path: &Path| format!("cannot write {path:?}");
    if let Some(path) = &arguments.sarif {
        // It keeps what it holds until the end, since it may be the baseline too.
        let folder = path.parent().unwrap_or(path);
        fs::create_dir_all(folder)
            .and_then(|()| File::options().append(true).create(true).open(path))
            .with_context(|| cannot_write(path))?;
    }
    let options = Options::from_env_lenient(with_launcher_variables(|name| env::var_os(name))).0;
    let outer = options.collect.as_deref().filter(|outer| outer.is_dir());
    let folder = make_folder(arguments.reports.as_deref(), outer)?;
    let program = &arguments.command[0];
    let end = match job::run(command(arguments, &options, folder.path())?, arguments.timeout) {
        Ok(end) => end,
        Err(error) => {
            say("error", format_args!("cannot run {program:?}: {error}"));
            return Ok(End::Status(if error.kind() == io::ErrorKind::NotFound {
                NOT_FOUND
            } else {
                CANNOT_RUN
            }));
        }
    };

    // If the job has removed the folder, `merge` says that it cannot be read.
    let files = files_in(folder.path()).unwrap_or_else(|_| vec![folder.path().into()]);
    let mut findings = review.merge(&files);
    if options.stats {
        let path = options.suppressions.as_ref().or(arguments.review.suppressions.as_ref());
        path.inspect(|path| list_unmatched(path, folder.path()));
    }
    list_left_out(folder.path());
    print(&mut findings);
    let mut status = findings.status();
    let sarif =
        arguments.sarif.iter().map(|path| (&**path, write_file(path, |out| findings.write_sarif(out))));
    let mut written: Vec<_> = sarif.collect();
    written.extend(
        outer.filter(|_| findings.files != 0).map(|outer| (outer, hand_on(&findings, folder.path(), outer))),
    );
    for (path, error) in written.into_iter().filter_map(|(path, result)| Some((path, result.err()?))) {
        say("error", format_args!("{}: {error}", cannot_write(path)));
        status = BAD_INPUT;
    }
    if let (End::TimedOut, Some(limit)) = (end, arguments.timeout) {
        say("error", format_args!("{program:?} was ended after {} s", limit.as_secs_f64()));
    }
    Ok(if end == End::Status(0) { End::Status(status) } else { end })
}

pub fn run(arguments: &Arguments) -> ExitCode {
    match run_and_report(arguments) {
        Ok(End::Status(status)) => status.into(),
        Ok(End::TimedOut) => TIMED_OUT.into(),
        Ok(End::Interrupted) => signals::die_of_interrupt(),
        Err(error) => {
            say("error", format_args!("{error:#}"));
            BAD_INPUT.into()
        }
    }
}
