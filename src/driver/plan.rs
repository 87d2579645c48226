//! What a wrapper has decided to do, and how `--typeart-plan` prints it.

use crate::driver::job::Job;
use crate::driver::word::quoted;
use std::ffi::OsString;
use std::fmt;
use std::path::PathBuf;
use tempfile::TempDir;

#[derive(Default)]
pub struct Plan {
    /// They run in order. The first that fails ends the command with its status.
    pub steps: Vec<Step>,
    /// Printed before the first step.
    pub warnings: Vec<String>,
    /// Some job compiles device code, whose kernels must be handed over to the host's compile.
    pub needs_handover: bool,
    /// Holds the files between two steps, and is removed with the plan. Such a plan has no [`Step::Exec`].
    pub scratch: Option<TempDir>,
}

pub enum Step {
    /// The job replaces the wrapper, so its status, signals and streams are the caller's to see.
    Exec(Job),
    /// The wrapper waits for the job, which shares its streams.
    Run(Job),
    /// As `Run`, for a job that cannot be completed until the steps before it have written their files.
    RunLate {
        job: Job,
        complete: Box<dyn FnOnce() -> Completion>,
    },
    /// The job may fail, and what it prints is dropped. The log tells of a failure with `problem`.
    Optional {
        job: Job,
        problem: &'static str,
    },
    Attempt(Attempt),
    /// One run of the MLIR stage for each input. All run even if one fails, so that every error is seen.
    /// `cannot_load` is the error if MLIR's shared library is missing.
    Lower {
        jobs: Vec<Job>,
        cannot_load: String,
    },
    /// Writes a file, which the printed plan leaves out.
    Write {
        path: PathBuf,
        contents: Vec<u8>,
    },
    /// Replaces what a file holds, unless `edit` gives `None`. The printed plan leaves it out.
    Rewrite {
        path: PathBuf,
        edit: fn(&[u8]) -> Option<Vec<u8>>,
    },
    /// Prints a line on standard output.
    Print(String),
    /// Says something on standard error. The printed plan leaves it out.
    Note(String),
}

/// What is added to the job of a [`Step::RunLate`].
pub struct Completion {
    pub arguments: Vec<OsString>,
    /// A note for the user if the job fails.
    pub advice: Option<&'static str>,
}

/// An instrumented compile that may fail where the user's own command would not. What it prints is withheld
/// until it is known whether the fallback takes its place.
pub struct Attempt {
    pub job: Job,
    /// A later step repeats the work, so the output of a success is dropped.
    pub is_trial: bool,
    /// What a failure means, for the warning or the error.
    pub problem: &'static str,
    pub fallback: Fallback,
}

pub enum Fallback {
    /// The user's own command, which runs in place of all later steps. If it succeeds, so that the fault is not the
    /// user's, `second_try` makes its outputs anew by another route, with instrumentation.
    Plain { plain: Job, second_try: Vec<Job> },
    /// By `--typeart-no-fallback`.
    Off,
    /// The attempt uses up the standard input.
    Impossible,
}

impl Plan {
    /// The plan of most commands: the compiler takes the process over.
    pub fn exec(job: Job) -> Self {
        Self { steps: vec![Step::Exec(job)], ..Self::default() }
    }

    /// Lets more steps follow those that are there.
    pub fn wait_for_all(&mut self) {
        let waiting = |step| if let Step::Exec(job) = step { Step::Run(job) } else { step };
        self.steps = self.steps.drain(..).map(waiting).collect();
    }

    pub fn jobs_mut(&mut self) -> impl Iterator<Item = &mut Job> {
        self.steps.iter_mut().flat_map(|step| match step {
            Step::Attempt(Attempt { job, fallback: Fallback::Plain { plain, second_try }, .. }) => {
                [job, plain].into_iter().chain(second_try).collect()
            }
            Step::Exec(job)
            | Step::Run(job)
            | Step::RunLate { job, .. }
            | Step::Optional { job, .. }
            | Step::Attempt(Attempt { job, .. }) => vec![job],
            Step::Lower { jobs, .. } => jobs.iter_mut().collect(),
            Step::Write { .. } | Step::Rewrite { .. } | Step::Print(_) | Step::Note(_) => Vec::new(),
        })
    }
}

/// As lines for a shell. Remarks and fallbacks are comments.
impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = |job: &Job| format!("{job}\n{}", job.remarks);
        for step in &self.steps {
            f.write_str(&match step {
                Step::Exec(job)
                | Step::Run(job)
                | Step::RunLate { job, .. }
                | Step::Optional { job, .. }
                | Step::Attempt(Attempt { job, .. }) => line(job),
                Step::Lower { jobs, .. } => jobs.iter().map(line).collect(),
                Step::Print(text) => format!("echo {}\n", quoted(text.as_ref())),
                Step::Write { .. } | Step::Rewrite { .. } | Step::Note(_) => continue,
            })?;
        }
        for step in &self.steps {
            if let Step::Attempt(Attempt { fallback: Fallback::Plain { plain, second_try }, .. }) = step {
                let comment = |job: &Job| job.to_string().replace('\n', "\n# ");
                writeln!(f, "# if that fails: {}", comment(plain))?;
                second_try
                    .iter()
                    .try_for_each(|job| writeln!(f, "# and then, if it can: {}", comment(job)))?;
            }
        }
        Ok(())
    }
}
