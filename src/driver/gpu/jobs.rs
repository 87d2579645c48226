//! The jobs that a compiler's driver would run, as it lists them, and what typeart does in each.

use crate::driver::plan::{Job, quoted};
use std::path::Path;
use typeart_options::{DeviceMode, Options};

/// One command of a listing.
pub struct Listed(pub Vec<String>);

impl Listed {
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

/// The lines that start with `mark` when the compiler is given `question`. `None` if it refuses the command.
pub fn listing(job: &Job, question: &str, mark: &str) -> Option<Vec<String>> {
    let mut asking = job.clone();
    asking.arguments.insert(0, question.into());
    let output = asking.output().ok().filter(|output| output.status.success())?;
    let text = String::from_utf8_lossy(&output.stderr);
    Some(text.lines().filter_map(|line| line.strip_prefix(mark)).map(String::from).collect())
}

pub fn commands(lines: &[String]) -> Vec<Listed> {
    lines.iter().filter_map(|line| shlex::split(line)).filter(|words| !words.is_empty()).map(Listed).collect()
}

pub fn of_clang(job: &Job) -> Vec<Listed> {
    let mut all = commands(&listing(job, "-###", " ").unwrap_or_default());
    all.retain(|listed| listed.0[0] != "(in-process)");
    all
}

pub fn host_stages(options: &Options) -> String {
    let stages = [
        ("heap", options.heap),
        ("stack", options.stack),
        ("global", options.global),
        ("call", true),
        ("launch", options.gpu),
    ];
    stages.iter().filter(|stage| stage.1).map(|stage| stage.0).collect::<Vec<_>>().join(" ")
}

/// A comment for a plan, so that a shell can still run it.
pub fn remark(side: &str, what: &str, stages: &str) -> String {
    format!("#   {side:6} {}{}{stages}\n", what.escape_debug(), if stages.is_empty() { "" } else { ": " })
}

pub fn clang_remarks(job: &Job, options: &Options) -> String {
    let describe = |listed: &Listed| {
        let Some(triple) = listed.values("-triple").next().filter(|_| listed.has("-cc1")) else {
            return remark("tool", listed.program(), "");
        };
        let (is_device, target) =
            (listed.has("-fcuda-is-device"), triple.split('-').next().unwrap_or(triple));
        let file = quoted(listed.values("-main-file-name").next().unwrap_or_default().as_ref());
        let runs_pass = listed.0.iter().any(|word| word.ends_with("/typeart/pass.so"))
            && !["-E", "-fsyntax-only", "-disable-llvm-passes"].iter().any(|flag| listed.has(flag));
        let stages = match (runs_pass, is_device) {
            (false, _) => String::new(),
            (true, true) if options.device == DeviceMode::Track => "describe track".into(),
            (true, true) => "describe".into(),
            (true, false) => host_stages(options),
        };
        let processor = listed.values("-target-cpu").next().unwrap_or_default();
        remark(if is_device { "device" } else { "host" }, &format!("{target} {processor} {file}"), &stages)
    };
    of_clang(job).iter().map(describe).collect()
}
