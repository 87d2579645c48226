//! `typeart-nvcc`. Unlike the other wrappers it stays alive, since it may have several commands to run.

mod anchor;
mod command_line;
mod steps;
mod table;
#[cfg(test)]
mod tests;
mod translate;

use super::gpu::{Handover, cuda, jobs};
use super::plan::Job;
use super::{install, launcher, misplaced, misspelt_variables, response_file, say};
use anyhow::Result;
use command_line::CommandLine;
use std::collections::HashSet;
use std::env;
use std::ffi::OsString;
use std::io::{self, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{ExitCode, ExitStatus, Output};
use steps::{Planner, Steps};
use typeart_options::Options;

pub fn main() -> ExitCode {
    install::link_cxx_names();
    run(env::args_os().skip(1).collect()).unwrap_or_else(|error| super::finish(Err(error)))
}

fn run(mut arguments: Vec<OsString>) -> Result<ExitCode> {
    // As CMAKE_CUDA_COMPILER_LAUNCHER.
    let launched = arguments
        .first()
        .is_some_and(|first| launcher::is_program(first, &["nvcc"]))
        .then(|| arguments.remove(0));
    let line = CommandLine::read(arguments, |name| env::var_os(name), response_file::read)?;
    let mut variables = typeart_options::variables(&line.flags, |name| env::var_os(name));
    let mut options = super::options(&variables)?;
    options.nvcc = options.nvcc.or(launched.map(Into::into));
    let mut steps = Planner { nvcc: cuda::nvcc(&options)?, line: &line, options: &options }.plan()?;
    if options.wrapper {
        steps.warnings.extend(line.flags.iter().filter_map(misplaced).chain(misspelt_variables()));
    }
    steps.warnings.iter().for_each(|warning| say("warning", warning));
    variables.retain(|(name, _)| name != "TYPEART_PLAN");
    let is_simple = steps.attempt.is_none() && steps.jobs.len() == 1 && line.sources().is_empty();
    let handover = (options.wrapper && !options.plan && !is_simple).then(Handover::or_warn).flatten();
    variables.extend(handover.as_ref().map(|handover| handover.variable.clone()));
    let Steps { readings, attempt, fallback, jobs, .. } = &mut steps;
    for job in readings.iter_mut().chain(attempt).chain(fallback).chain(jobs) {
        job.variables.extend(variables.iter().cloned());
    }
    if options.plan {
        io::stdout().write_all(shown(&steps, &options).as_bytes())?;
        return Ok(ExitCode::SUCCESS);
    }
    if is_simple {
        return Err(logged(&steps.jobs[0], &options).clone().exec());
    }
    let status = execute(&steps, &options)?;
    Ok(ExitCode::from(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8))
}

fn logged<'a>(job: &'a Job, options: &Options) -> &'a Job {
    if options.log {
        say("log", job);
    }
    job
}

fn shown(steps: &Steps, options: &Options) -> String {
    let remark = |listed: &jobs::Listed| match listed.program() {
        "cicc" => Some(jobs::remark("device", &format!("cicc {}", listed.values("-arch").next()?), "")),
        name if name.starts_with("typeart-") && listed.has("-c") => {
            Some(jobs::remark("host", name, &jobs::host_stages(options)))
        }
        name if name.starts_with("typeart-") && !listed.has("-E") => {
            Some(jobs::remark("link", name, "runtime"))
        }
        name @ ("cudafe++" | "ptxas" | "fatbinary" | "nvlink") => Some(jobs::remark("tool", name, "")),
        _ => None,
    };
    let with_remarks = |job: &Job| match job.arguments.first().is_some_and(|first| first == "-x") {
        true => format!("{job}\n{}", jobs::clang_remarks(job, options)),
        false => format!("{job}\n"),
    };
    let mut text: String = steps.readings.iter().chain(&steps.attempt).map(with_remarks).collect();
    text.extend(jobs::commands(&steps.listing).iter().filter_map(remark));
    text.extend(steps.jobs.iter().map(with_remarks));
    text.extend(
        steps
            .fallback
            .iter()
            .map(|job| format!("# if that fails: {}\n", job.to_string().replace('\n', "\n# "))),
    );
    text
}

fn execute(steps: &Steps, options: &Options) -> Result<ExitStatus> {
    for reading in &steps.readings {
        let output = logged(reading, options).output()?;
        if options.log && !output.status.success() {
            say("log", format_args!("Clang cannot read the device code: {}", cause(&output)));
        }
    }
    if let Some(attempt) = &steps.attempt {
        let output = logged(attempt, options).held_back()?;
        let has_failed = output.status.code().is_some_and(|code| code != 0);
        if let Some(fallback) = steps.fallback.as_ref().filter(|_| has_failed) {
            let status = logged(fallback, options).status()?;
            if status.success() {
                let cause = cause(&output);
                say(
                    "warning",
                    format_args!(
                        "built without instrumentation, since nvcc fails with Clang as its host compiler: {cause}"
                    ),
                );
            }
            return Ok(status);
        }
        if steps.jobs.is_empty() || !output.status.success() {
            replay(&output, &steps.warnings);
            if has_failed && !options.fallback {
                say("error", "nvcc fails with Clang as its host compiler, and the option 'fallback' is off");
            }
            return Ok(output.status);
        }
    }
    for job in &steps.jobs {
        let status = logged(job, options).status()?;
        if !status.success() {
            return Ok(status);
        }
    }
    Ok(ExitStatus::default())
}

/// The first error that a command has printed.
fn cause(output: &Output) -> String {
    let text = String::from_utf8_lossy(&output.stderr);
    let first = text.lines().find(|line| line.contains("error")).or(text.lines().next());
    let Some(first) = first else { return output.status.to_string() };
    let mut pieces = first.trim().split("\x1b[");
    let start = pieces.next();
    let uncoloured = pieces.map(|piece| piece.split_once('m').map_or(piece, |(_, text)| text));
    start.into_iter().chain(uncoloured).collect::<String>().replace(char::is_control, " ")
}

/// nvcc runs our wrapper several times, and each would repeat a warning.
fn replay(output: &Output, said: &[String]) {
    let mut seen: HashSet<_> =
        said.iter().map(|warning| format!("typeart: warning: {warning}\n").into_bytes()).collect();
    let lines = output.stderr.split_inclusive(|&byte| byte == b'\n');
    let kept: Vec<_> =
        lines.filter(|line| !line.starts_with(b"typeart: warning: ") || seen.insert(line.to_vec())).collect();
    // A closed stream must not stop a build.
    let _ = io::stdout().write_all(&output.stdout);
    let _ = io::stderr().write_all(&kept.concat());
}
