//! Runs a case's steps in a scratch folder, and holds each against what it expects.

use crate::case::{Case, Configuration, Step, Stream};
use crate::marks::{self, Mark, Report};
use crate::support::Folder;
use crate::support::platform::Api;
use anyhow::{Context, Error, Result, ensure};
use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

pub const STATUS_AFTER_ERRORS: i32 = 66;
/// Where a run that expects reports writes its report files.
const REPORTS: &str = "reports/";

/// Assignments to `$TYPEART`, `$PLAIN` and `$LIBS` for a source in this language.
fn compilers(extension: &str, configuration: &Configuration) -> String {
    const CHECKED: &str = "-pthread -fverify-intermediate-code";
    let clang = configuration.clang.as_deref().unwrap_or("clang-22");
    let clangxx =
        clang.rsplit_once("clang").map(|(folder, version)| format!("{folder}clang++{version}")).unwrap();
    let (mut ours, mut plain, mpi, mut flags) = match extension {
        "f90" | "F90" => ("typeart-flang".to_owned(), "flang-22".to_owned(), "mpifort", String::new()),
        "cpp" | "cu" => ("typeart-clang++".into(), clangxx, "mpicxx", "-std=c++20".into()),
        _ => ("typeart-clang".into(), clang.into(), "mpicc", String::new()),
    };
    let (is_fortran, mut libraries) = (mpi == "mpifort", String::new());
    for platform in &configuration.platforms {
        match platform.api {
            Api::None => {}
            Api::SystemMpi | Api::Mpich5(_) => {
                ours = format!("typeart-{mpi}");
                if !is_fortran {
                    plain = format!("env OMPI_CC=$C MPICH_CC=$C OMPI_CXX=$C MPICH_CXX=$C {mpi}.$MPI")
                        .replace("$C", &plain);
                }
            }
            Api::Cuda(_) => {
                flags += if extension == "cu" {
                    " --offload-arch=sm_80 --cuda-path=toolkit"
                } else {
                    " -isystem toolkit/include"
                };
                libraries += " -Ltoolkit/lib64 -lcudart";
            }
            Api::Hip => {
                flags += if extension == "cu" {
                    " -x hip --offload-arch=gfx90a"
                } else {
                    " -D__HIP_PLATFORM_AMD__"
                };
                libraries += " -lamdhip64";
            }
            Api::OpenCl => libraries += " -lOpenCL",
        }
    }
    let flags = format!("{flags} -w {} $FLAGS", if is_fortran { "" } else { CHECKED });
    format!(r#"TYPEART="{ours} {flags}" PLAIN="{plain} {flags}" LIBS="{libraries}""#)
}

/// What comes before each command.
fn setup(case: &Case, configuration: &Configuration) -> Result<String> {
    let source = &case.files[0].name;
    let extension = source.rsplit('.').next().unwrap_or_default();
    let harness = std::env::current_exe()?;
    let words = [source, &configuration.flags, harness.to_str().context("a path is not UTF-8")?];
    let [source, flags, harness] = words.map(|word| shlex::try_quote(word).unwrap());
    let mut script: String = configuration.platforms.iter().map(|platform| platform.setup()).collect();
    script.extend(configuration.clang.iter().map(|clang| format!("export TYPEART_COMPILER={clang}\n")));
    script += &format!(
        "SOURCE={source} FLAGS={flags} HARNESS={harness}\n{}\n",
        compilers(extension, configuration)
    );
    script.extend(case.environment.iter().map(|assignment| format!("export {assignment}\n")));
    Ok(script)
}

impl Stream {
    fn check(&self, name: &str, text: &str) -> Result<()> {
        if let Some(whole) = &self.whole {
            ensure!(text == whole, "{name} is not:\n{whole}");
        }
        for part in &self.parts {
            ensure!(text.contains(part), "{name} lacks {part:?}");
        }
        for pattern in &self.patterns {
            ensure!(pattern.is_match(text), "{name} does not match {pattern}");
        }
        Ok(())
    }

    fn declares(&self, line: &str, text: &str) -> bool {
        self.whole.is_some()
            || self.parts.iter().any(|part| line.contains(part))
            || self.patterns.iter().any(|pattern| pattern.is_match(line))
            || self
                .patterns
                .iter()
                .filter_map(|pattern| pattern.find(text))
                .any(|it| it.as_str().contains(line))
    }
}

fn check_report_files(folder: &Path, printed: &[Report]) -> Result<()> {
    let mut written = BTreeSet::new();
    let paths = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    for path in paths.filter(|path| path.extension().is_some_and(|it| it == "jsonl")) {
        for line in fs::read_to_string(path)?.lines() {
            written.insert(Report::from_json(line)?.site());
        }
    }
    let differing = &written ^ &printed.iter().map(Report::site).collect();
    ensure!(differing.is_empty(), "stderr and the report files differ in {differing:?}");
    Ok(())
}

fn judge(
    step: &Step,
    expected: &[Mark],
    folder: &Folder,
    status: Option<i32>,
    out: &str,
    errors: &str,
) -> Result<()> {
    let reports = Report::all_printed(errors);
    marks::compare(expected, &reports)?;
    let wanted = step.status.unwrap_or(if expected.is_empty() { 0 } else { STATUS_AFTER_ERRORS });
    ensure!(status == Some(wanted), "the status is not {wanted}");
    step.stdout.check("stdout", out)?;
    step.stderr.check("stderr", errors)?;
    if let Some(wanted) = step.passes {
        let passes = out.lines().filter(|line| line.ends_with("checks passed")).count();
        ensure!(passes == wanted, "the checks passed {passes} times, not {wanted}");
    }
    let is_own = |line: &&str| line.starts_with("typeart: ") && !line.starts_with("typeart: note: ");
    let mut own_messages = errors.lines().filter(is_own);
    ensure!(
        own_messages.all(|line| step.stderr.declares(line, errors)),
        "a message of typeart's is not declared"
    );
    if expected.is_empty() {
        let may_print = step.is_build || step.passes.is_some() || step.stdout.is_declared();
        ensure!(out.is_empty() || may_print, "stdout is not empty");
        ensure!(errors.is_empty() || step.stderr.is_declared(), "stderr is not empty");
        Ok(())
    } else if step.command.contains("compared ") {
        // These findings are made from ledgers.
        Ok(())
    } else {
        // A launcher, or the API itself, may have its own say about a faulty run.
        check_report_files(&folder.path(REPORTS), &reports)
    }
}

pub fn run(case: &Case, configuration: &Configuration) -> Result<()> {
    let folder = Folder::with(&[("check.h", include_str!("../support/check.h"))]);
    case.files.iter().for_each(|file| folder.write(&file.name, &file.text));
    let setup = setup(case, configuration)?;
    for step in &case.steps {
        let expected = case.expected_reports(step, configuration);
        let reporting = if expected.is_empty() {
            String::new()
        } else {
            format!("rm -rf {REPORTS}; export TYPEART_REPORT={REPORTS}")
        };
        let output = folder.try_output(&format!("{setup}{reporting}\n{}", step.command));
        let output = output.map_err(Error::msg).context(step.command.clone())?;
        let [out, errors] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
        judge(step, &expected, &folder, output.status.code(), &out, &errors).map_err(|fault| {
            let (command, status) = (&step.command, output.status);
            Error::msg(format!(
                "{fault:#}\n--- command, with {status}\n{command}\n--- stdout\n{out}--- stderr\n{errors}"
            ))
        })?;
    }
    Ok(())
}
