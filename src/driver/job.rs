//! One command, and the ways to start it. Every child of a wrapper or of `typeart` starts here.

use crate::driver::word::quoted;
use crate::driver::{response_file, search};
use anyhow::{Context, Result};
use duct::Expression;
use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Output};
use std::{fmt, io};

/// The variable of `--typeart-plan`.
pub const PLAN_VARIABLE: &str = "TYPEART_PLAN";

#[derive(Clone, Debug)]
pub struct Job {
    pub program: PathBuf,
    pub arguments: Vec<OsString>,
    /// Set on top of the wrapper's own environment. Of two with one name, the later wins.
    pub variables: Vec<(String, OsString)>,
    /// A compiler cache, such as ccache, that is started with the program as its first argument.
    pub cache: Option<PathBuf>,
    /// Comment lines that `--typeart-plan` prints under the command.
    pub remarks: String,
}

impl Job {
    pub fn new(program: PathBuf, arguments: Vec<OsString>) -> Self {
        Self { program, arguments, variables: Vec::new(), cache: None, remarks: String::new() }
    }

    /// A copy with more arguments.
    pub fn with<'a>(&self, more: impl IntoIterator<Item = &'a OsStr>) -> Self {
        let mut job = self.clone();
        job.arguments.extend(more.into_iter().map(OsString::from));
        job
    }

    /// The program that is started, and all its arguments. The program is no `Path`, which duct would take to
    /// be in the working folder when it is a bare name like `ccache`.
    fn words<'a>(&'a self, arguments: &'a [OsString]) -> (&'a OsStr, impl Iterator<Item = &'a OsStr>) {
        let compiler = self.cache.as_ref().map(|_| self.program.as_os_str());
        let first = self.cache.as_ref().unwrap_or(&self.program);
        (first.as_os_str(), compiler.into_iter().chain(arguments.iter().map(OsString::as_os_str)))
    }

    fn environment(&self) -> BTreeMap<String, OsString> {
        self.variables.iter().cloned().chain(search::call_chain(&self.program)).collect()
    }

    fn expression(&self) -> Expression {
        let (program, arguments) = self.words(&self.arguments);
        let command = duct::cmd(program, arguments).unchecked();
        self.environment().into_iter().fold(command, |command, (name, value)| command.env(name, value))
    }

    fn cannot_run(&self) -> String {
        format!("cannot run {}", self.program.display())
    }

    /// Runs the job on this process's input and output.
    pub(super) fn status(&self) -> Result<ExitStatus> {
        Ok(self.expression().run().with_context(|| self.cannot_run())?.status)
    }

    /// Runs the job on this process's input, and collects what it prints.
    pub(super) fn captured(&self) -> Result<Output> {
        self.expression().stdout_capture().stderr_capture().run().with_context(|| self.cannot_run())
    }

    /// Runs a helper command, such as `clang --version`, with no input, and collects what it prints. A
    /// wrapper that it starts does its work even under `--typeart-plan`.
    pub fn ask(&self) -> Result<Output> {
        self.ask_with(|command| command).with_context(|| self.cannot_run())
    }

    /// As [`Self::ask`], for a command that needs a working folder or an input.
    pub fn ask_with(&self, set_up: impl FnOnce(Expression) -> Expression) -> io::Result<Output> {
        tracing::debug!("{self}");
        let mut job = self.clone();
        job.variables.push((PLAN_VARIABLE.into(), "off".into()));
        // In duct the innermost redirection wins, so an input from `set_up` overrides the empty one.
        set_up(job.expression()).stdin_null().stdout_capture().stderr_capture().run()
    }

    /// Replaces this process, which duct cannot do. Returns only on failure.
    pub(super) fn exec(&self) -> anyhow::Error {
        let exec = |arguments: &[OsString]| {
            let (program, arguments) = self.words(arguments);
            Command::new(program).args(arguments).envs(self.environment()).exec()
        };
        let error = exec(&self.arguments);
        let error: anyhow::Error = match error.kind() {
            io::ErrorKind::ArgumentListTooLong => match response_file::in_memory(&self.arguments) {
                Ok((_open, argument)) => exec(&[argument]).into(),
                Err(error) => anyhow::Error::new(error).context("writing a response file"),
            },
            _ => error.into(),
        };
        error.context(self.cannot_run())
    }
}

/// What a program prints on standard output for one option, such as `--version`. `None` if it fails.
pub fn answer(program: &Path, option: &str) -> Option<String> {
    let output = Job::new(program.into(), vec![option.into()]).ask().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).into())
}

/// As a line for a shell.
impl fmt::Display for Job {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let variables = self.variables.iter().map(|(name, value)| format!("{name}={}", quoted(value)));
        let (program, arguments) = self.words(&self.arguments);
        let words = [program].into_iter().chain(arguments).map(quoted);
        f.write_str(&variables.chain(words).collect::<Vec<_>>().join(" "))
    }
}
