//! Checks a program of scripts/gpu-bundle, on a machine that has neither the checkout nor a compiler.
//!
//! Without the argument "faulty" the program must make no report, and with it just the marked ones. Which
//! conditions hold depends on the device, so the program prints them, one on a line.

use crate::marks::{self, Mark, Report};
use crate::run::STATUS_AFTER_ERRORS;
use anyhow::{Context, Result, ensure};
use std::fs;
use std::process::Command;

/// Returns the number of reports.
fn check_run(program: &str, marks: &[Mark], argument: &str, is_strict: bool) -> Result<usize> {
    let strict = if is_strict { "on" } else { "off" };
    let output = Command::new(program).arg(argument).env("TYPEART_STRICT", strict).output()?;
    let [out, errors] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    let holding: Vec<_> = out.lines().chain(is_strict.then_some("strict")).collect();
    let is_faulty = argument == "faulty";
    let expected: Vec<_> = marks.iter().filter(|mark| is_faulty && mark.applies(&holding)).cloned().collect();
    marks::compare(&expected, &Report::all_printed(&errors))
        .map_err(|fault| anyhow::anyhow!("{fault}\n{errors}"))?;
    let wanted = if is_faulty { STATUS_AFTER_ERRORS } else { 0 };
    ensure!(output.status.code() == Some(wanted), "{}\n{errors}", output.status);
    Ok(expected.len())
}

pub fn check(program: &str, sources: &[String]) -> Result<()> {
    let mut marks = Vec::new();
    for source in sources {
        marks.extend(Mark::all_in(source.as_ref(), &fs::read_to_string(source).context(source.clone())?)?);
    }
    let mut failures = 0;
    for (argument, is_strict) in [("correct", false), ("faulty", false), ("correct", true), ("faulty", true)]
    {
        let name = format!("{program}, {argument}{}", if is_strict { " strict" } else { "" });
        match check_run(program, &marks, argument, is_strict) {
            Ok(reports) => println!("ok      {name}: {reports} reports"),
            Err(fault) => {
                println!("FAILED  {name}: {fault:#}");
                failures += 1;
            }
        }
    }
    ensure!(failures == 0, "{failures} runs of {program} failed");
    Ok(())
}
