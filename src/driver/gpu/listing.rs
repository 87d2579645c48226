//! The subcommands that Clang or nvcc would run, as `-###` and `--dryrun` list them, and the remarks with
//! which `--typeart-plan` says what typeart does in each.

use crate::driver::job::Job;
use crate::driver::word::quoted;
use std::path::Path;
use typeart_options::{DeviceMode, Options};

/// The program and its arguments.
pub struct Subcommand(pub Vec<String>);

impl Subcommand {
    /// The words that follow an option, wherever it is given.
    pub fn values(&self, option: &str) -> impl Iterator<Item = &str> {
        self.0.windows(2).filter(move |pair| pair[0] == option).map(|pair| &*pair[1])
    }

    pub fn has(&self, word: &str) -> bool {
        self.0.iter().any(|own| own == word)
    }

    pub fn program(&self) -> &str {
        Path::new(&self.0[0]).file_name().and_then(|name| name.to_str()).unwrap_or_default()
    }
}

/// The lines of standard error that start with `prefix`, without it, when the job is run with `option`.
/// `None` if the compiler refuses the command.
fn lines(job: &Job, option: &str, prefix: &str) -> Option<Vec<String>> {
    let mut query = job.clone();
    query.arguments.insert(0, option.into());
    let output = query.ask().ok().filter(|output| output.status.success())?;
    let text = String::from_utf8_lossy(&output.stderr);
    Some(text.lines().filter_map(|line| line.strip_prefix(prefix)).map(String::from).collect())
}

pub fn commands(lines: &[String]) -> Vec<Subcommand> {
    lines
        .iter()
        .filter_map(|line| shlex::split(line))
        .filter(|words| !words.is_empty())
        .map(Subcommand)
        .collect()
}

/// The lines of `nvcc --dryrun`: settings such as `_HERE_=/usr/bin`, and commands. None if nvcc refuses the
/// job.
pub fn of_nvcc(job: &Job) -> Vec<String> {
    lines(job, "--dryrun", "#$ ").unwrap_or_default()
}

pub fn of_clang(job: &Job) -> Vec<Subcommand> {
    let mut all = commands(&lines(job, "-###", " ").unwrap_or_default());
    all.retain(|command| command.0[0] != "(in-process)");
    all
}

fn host_stages(options: &Options) -> String {
    let stages = [
        ("heap", options.heap),
        ("stack", options.stack),
        ("global", options.global),
        ("call", true),
        ("launch", options.gpu),
    ];
    stages.iter().filter(|stage| stage.1).map(|stage| stage.0).collect::<Vec<_>>().join(" ")
}

/// One line of a printed plan. It is a comment, so that a shell can still run the plan.
fn remark(side: &str, what: &str, stages: &str) -> String {
    format!("#   {side:6} {}{}{stages}\n", what.escape_debug(), if stages.is_empty() { "" } else { ": " })
}

/// Under `--typeart-plan`, adds a remark for each subcommand of a Clang job.
pub fn with_clang_remarks(mut job: Job, options: &Options) -> Job {
    let describe = |command: &Subcommand| {
        let Some(triple) = command.values("-triple").next().filter(|_| command.has("-cc1")) else {
            return remark("tool", command.program(), "");
        };
        let (is_device, target) =
            (command.has("-fcuda-is-device"), triple.split('-').next().unwrap_or(triple));
        let file = quoted(command.values("-main-file-name").next().unwrap_or_default().as_ref());
        let runs_pass = command.0.iter().any(|word| crate::driver::install::is_pass(word))
            && !["-E", "-fsyntax-only", "-disable-llvm-passes"].iter().any(|flag| command.has(flag));
        let stages = match (runs_pass, is_device) {
            (false, _) => String::new(),
            (true, true) if options.device == DeviceMode::Track => "describe track".into(),
            (true, true) => "describe".into(),
            (true, false) => host_stages(options),
        };
        let processor = command.values("-target-cpu").next().unwrap_or_default();
        remark(if is_device { "device" } else { "host" }, &format!("{target} {processor} {file}"), &stages)
    };
    if options.plan {
        job.remarks = of_clang(&job).iter().map(describe).collect();
    }
    job
}

/// A remark for each subcommand in the lines of [`of_nvcc`] that makes or links code.
pub fn nvcc_remarks(lines: &[String], options: &Options) -> String {
    let describe = |command: &Subcommand| match command.program() {
        "cicc" => Some(remark("device", &format!("cicc {}", command.values("-arch").next()?), "")),
        name if name.starts_with("typeart-") && command.has("-c") => {
            Some(remark("host", name, &host_stages(options)))
        }
        name if name.starts_with("typeart-") && !command.has("-E") => Some(remark("link", name, "runtime")),
        name @ ("cudafe++" | "ptxas" | "fatbinary" | "nvlink") => Some(remark("tool", name, "")),
        _ => None,
    };
    commands(lines).iter().filter_map(describe).collect()
}
