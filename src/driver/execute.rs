//! The one executor, which runs or prints the plan of any wrapper.

use crate::driver::handover::Handover;
use crate::driver::job::{Job, PLAN_VARIABLE};
use crate::driver::messages::say;
use crate::driver::plan::{Attempt, Fallback, Plan, Step};
use anyhow::{Context, Result, bail};
use std::collections::HashSet;
use std::fs;
use std::io::{self, Write};
use std::ops::ControlFlow::{self, Break, Continue};
use std::os::unix::process::ExitStatusExt;
use std::process::{ExitCode, ExitStatus, Output};

/// The status of a program whose libraries the loader cannot find.
const NOT_LOADED: i32 = 127;
/// A shell gives a command that a signal has ended this status plus the signal's number.
const SIGNALLED: i32 = 128;

/// Whether the next step runs, or else the wrapper's exit status.
type Next = ControlFlow<ExitCode>;

/// For `--typeart-plan`.
pub fn print(mut plan: Plan) -> Result<ExitCode> {
    plan.warnings.iter().for_each(|warning| say("warning", warning));
    // A command that is pasted into a shell must compile, and not print its plan again.
    plan.jobs_mut().for_each(|job| job.variables.retain(|(name, _)| name != PLAN_VARIABLE));
    io::stdout().write_all(plan.to_string().as_bytes())?;
    Ok(ExitCode::SUCCESS)
}

/// Does not return if the plan ends in a [`Step::Exec`] that succeeds.
pub fn run(plan: Plan) -> Result<ExitCode> {
    let Plan { steps, warnings, needs_handover, scratch: _kept_until_the_end } = plan;
    warnings.iter().for_each(|warning| say("warning", warning));
    // Without the file, a build goes on and loses only the descriptions.
    let warn = |error: &_| say("warning", format_args!("kernels go undescribed: /proc: {error}"));
    let handover = needs_handover.then(|| Handover::new().inspect_err(warn).ok()).flatten();
    let executor = Executor { handover, warnings };
    for step in steps {
        if let Break(status) = executor.step(step)? {
            return Ok(status);
        }
    }
    Ok(ExitCode::SUCCESS)
}

struct Executor {
    handover: Option<Handover>,
    /// Those that have been printed.
    warnings: Vec<String>,
}

impl Executor {
    /// Logs a job that is about to start, and tells it of the handover file. That file's path is not logged,
    /// since it means nothing once the wrapper has ended.
    fn ready(&self, mut job: Job) -> Job {
        tracing::info!("{job}");
        job.variables.extend(self.handover.as_ref().map(|handover| handover.variable.clone()));
        job
    }

    fn step(&self, step: Step) -> Result<Next> {
        match step {
            Step::Exec(job) => return Err(self.ready(job).exec()),
            Step::Run(job) => return Ok(after(self.ready(job).status()?)),
            Step::RunLate { mut job, complete } => {
                let completion = complete();
                job.arguments.extend(completion.arguments);
                let status = self.ready(job).status()?;
                if let Some(advice) = completion.advice.filter(|_| !status.success()) {
                    say("note", advice);
                }
                return Ok(after(status));
            }
            Step::Attempt(attempt) => return self.attempt(attempt),
            Step::Lower { jobs, cannot_load } => return self.lower(jobs, &cannot_load),
            Step::Optional { job, problem } => {
                let output = self.ready(job).ask()?;
                if !output.status.success() {
                    tracing::info!("{problem}: {}", first_error(&output));
                }
            }
            Step::Write { path, contents } => {
                fs::write(&path, contents).with_context(|| format!("cannot write {}", path.display()))?;
            }
            Step::Rewrite { path, edit } => {
                let rewritten =
                    fs::read(&path).and_then(|old| edit(&old).map_or(Ok(()), |new| fs::write(&path, new)));
                rewritten.with_context(|| format!("cannot rewrite {}", path.display()))?;
            }
            Step::Note(text) => say("note", text),
            Step::Print(line) => writeln!(io::stdout(), "{line}")?,
        }
        Ok(Continue(()))
    }

    fn attempt(&self, Attempt { job, is_trial, problem, fallback }: Attempt) -> Result<Next> {
        let output = self.ready(job).captured()?;
        // A compile that a signal has ended was interrupted, and must not start again.
        let has_failed = output.status.code().is_some_and(|code| code != 0);
        match fallback {
            Fallback::Plain { plain, second_try } if has_failed => {
                let cause = format!("{problem}: {}", first_error(&output));
                return Ok(Break(exit_code(self.fall_back(plain, second_try, &cause)?)));
            }
            Fallback::Off if has_failed => {
                self.replay(&output);
                say("error", format_args!("{problem}, and the option 'fallback' is off"));
            }
            _ if is_trial && output.status.success() => {}
            _ => self.replay(&output),
        }
        Ok(after(output.status))
    }

    fn fall_back(&self, plain: Job, second_try: Vec<Job>, cause: &str) -> Result<ExitStatus> {
        if !second_try.is_empty() {
            let checked = self.ready(plain.clone()).captured()?;
            if !checked.status.success() {
                self.replay(&checked);
                return Ok(checked.status);
            }
            self.handover.iter().try_for_each(Handover::clear)?;
            let (count, mut outputs) = (second_try.len(), Vec::new());
            for job in second_try {
                match self.ready(job).captured()? {
                    output if output.status.success() => outputs.push(output),
                    output if output.status.signal() == Some(libc::SIGINT) => return Ok(output.status),
                    output => {
                        tracing::info!("Clang fails too: {}", first_error(&output));
                        break;
                    }
                }
            }
            if outputs.len() == count {
                outputs.iter().for_each(|output| self.replay(output));
                say("warning", format_args!("Clang has made the device code, since {cause}"));
                return Ok(checked.status);
            }
        }
        // A second try that has failed may have removed the outputs.
        let status = self.ready(plain).status()?;
        if status.success() {
            say("warning", format_args!("built without instrumentation, since {cause}"));
        }
        Ok(status)
    }

    /// Prints what an attempt has printed, with each warning of ours only once: nvcc runs our wrapper several
    /// times for one source.
    fn replay(&self, output: &Output) {
        const WARNING: &str = "typeart: warning: ";
        let mut seen: HashSet<_> =
            self.warnings.iter().map(|warning| format!("{WARNING}{warning}\n").into_bytes()).collect();
        let lines = output.stderr.split_inclusive(|&byte| byte == b'\n');
        let kept: Vec<_> = lines
            .filter(|line| !line.starts_with(WARNING.as_bytes()) || seen.insert(line.to_vec()))
            .collect();
        // A closed stream must not stop a build.
        let _ = io::stdout().write_all(&output.stdout);
        let _ = io::stderr().write_all(&kept.concat());
    }

    fn lower(&self, jobs: Vec<Job>, cannot_load: &str) -> Result<Next> {
        let mut next = Continue(());
        for job in jobs {
            let job = self.ready(job);
            let output = job.captured()?;
            if output.status.code() == Some(NOT_LOADED) {
                bail!("{cannot_load}");
            }
            // A closed standard error must not stop a build.
            let _ = io::stderr().write_all(&output.stderr);
            io::stdout().write_all(&output.stdout).and_then(|()| io::stdout().flush())?;
            if let Some(signal) = output.status.signal() {
                let input = job.arguments[0].display();
                say(
                    "error",
                    format_args!("{input}: MLIR cannot compile this, and ended with signal {signal}"),
                );
            }
            if !output.status.success() {
                next = Break(ExitCode::FAILURE);
            }
        }
        Ok(next)
    }
}

fn after(status: ExitStatus) -> Next {
    if status.success() { Continue(()) } else { Break(exit_code(status)) }
}

fn exit_code(status: ExitStatus) -> ExitCode {
    let code = status.code().or(status.signal().map(|signal| SIGNALLED + signal));
    code.map_or(ExitCode::FAILURE, |code| ExitCode::from(code as u8))
}

/// The first error that a command has printed, as one line without colours.
fn first_error(output: &Output) -> String {
    let text = String::from_utf8_lossy(&output.stderr);
    let first = text.lines().find(|line| line.contains("error")).or(text.lines().next());
    let Some(first) = first else { return output.status.to_string() };
    let mut pieces = first.trim().split("\x1b[");
    let start = pieces.next();
    let uncoloured = pieces.map(|piece| piece.split_once('m').map_or(piece, |(_, text)| text));
    start.into_iter().chain(uncoloured).collect::<String>().replace(char::is_control, " ")
}
