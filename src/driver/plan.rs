//! What a wrapper has decided to run.

use super::{response_file, search};
use anyhow::{Context, Result};
use std::ffi::{OsStr, OsString};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, ExitStatus, Output, Stdio};
use std::{fmt, io};
use typeart_layout::finding::is_active;

#[derive(Debug)]
pub struct Plan {
    pub job: Job,
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Job {
    pub program: PathBuf,
    pub arguments: Vec<OsString>,
    /// Set on top of the wrapper's own environment.
    pub variables: Vec<(String, OsString)>,
    /// It compiles for a host and for devices.
    pub offloads: bool,
    launcher: Option<PathBuf>,
}

impl Job {
    pub fn new(program: PathBuf, arguments: Vec<OsString>) -> Self {
        Self { program, arguments, variables: Vec::new(), offloads: false, launcher: None }
    }

    /// A copy with more arguments.
    pub fn with<'a>(&self, more: impl IntoIterator<Item = &'a OsStr>) -> Self {
        let mut job = self.clone();
        job.arguments.extend(more.into_iter().map(OsString::from));
        job
    }

    /// Puts a program such as ccache in front.
    pub fn run_under(&mut self, launcher: PathBuf) {
        self.launcher = Some(launcher);
    }

    fn command(&self, arguments: &[OsString]) -> Command {
        let mut command = Command::new(self.launcher.as_ref().unwrap_or(&self.program));
        if self.launcher.is_some() {
            command.arg(&self.program);
        }
        command.args(arguments).envs(self.variables.iter().cloned());
        search::note_call(&mut command, &self.program);
        command
    }

    fn wait<T>(&self, how: impl FnOnce(&mut Command) -> io::Result<T>) -> Result<T> {
        how(&mut self.command(&self.arguments))
            .with_context(|| format!("cannot run {}", self.program.display()))
    }

    pub fn status(&self) -> Result<ExitStatus> {
        self.wait(Command::status)
    }

    /// Collects what the job prints. It still reads this process's input.
    pub fn held_back(&self) -> Result<Output> {
        self.wait(|command| command.stdin(Stdio::inherit()).output())
    }

    /// For a job that only answers a question. A wrapper that it starts does its work, even under `plan`.
    pub fn output(&self) -> Result<Output> {
        self.wait(|command| command.env("TYPEART_PLAN", "off").output())
    }

    /// Replaces this process, and returns only on failure.
    pub fn exec(self) -> anyhow::Error {
        let attempt = || -> Result<_> {
            let error = self.command(&self.arguments).exec();
            if error.kind() != std::io::ErrorKind::ArgumentListTooLong {
                return Ok(error);
            }
            let (_open, argument) =
                response_file::unnamed(&self.arguments).context("writing a response file")?;
            Ok(self.command(&[argument]).exec())
        };
        attempt()
            .map_or_else(|error| error, Into::into)
            .context(format!("cannot run {}", self.program.display()))
    }
}

/// One word as a shell reads it, and safe to show on a terminal.
pub fn quoted(word: &OsStr) -> String {
    let Some(word) = word.to_str().filter(|word| !word.contains(is_active)) else {
        return format!("$'{}'", word.as_encoded_bytes().escape_ascii());
    };
    // shlex quotes `=` and `,` too, which makes most flags hard to read.
    if !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "-_./=,+:@".contains(c)) {
        return word.into();
    }
    shlex::try_quote(word).expect("only NUL can be refused").into()
}

impl fmt::Display for Job {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let variables = self.variables.iter().map(|(name, value)| format!("{name}={}", quoted(value)));
        let programs = self.launcher.iter().chain([&self.program]).map(|program| program.as_os_str());
        let words = programs.chain(self.arguments.iter().map(OsString::as_os_str)).map(quoted);
        f.write_str(&variables.chain(words).collect::<Vec<_>>().join(" "))
    }
}
