//! typeart's own options for one call of a wrapper: its `--typeart-*` flags on top of the environment.

use crate::driver::plan::Plan;
use crate::driver::{declarations, messages};
use anyhow::Result;
use std::env;
use std::ffi::OsString;
use tracing::Level;
use typeart_options::{Options, Scope, Setting};

pub(super) struct Settings {
    pub options: Options,
    flags: Vec<Setting>,
    /// The flags as `TYPEART_*` variables, which is how the pass and any later wrapper get them.
    variables: Vec<(String, OsString)>,
}

impl Settings {
    /// Also starts the log, if it is asked for. A bad variable is no error while the wrapper is off.
    pub fn read(flags: &[Setting]) -> Result<Self> {
        let variables = typeart_options::variables(flags, |name| env::var_os(name));
        let from_flag = |name: &str| variables.iter().find(|pair| pair.0 == name).map(|pair| pair.1.clone());
        let (options, errors) =
            Options::from_env_lenient(|name| from_flag(name).or_else(|| env::var_os(name)));
        if let Some(error) = errors.into_iter().next().filter(|_| options.wrapper) {
            return Err(error.into());
        }
        if options.wrapper {
            options.api.iter().try_for_each(|path| declarations::read(path).map(drop))?;
        }
        if options.log {
            messages::start_log(Level::INFO);
        }
        Ok(Self { options, flags: flags.into(), variables })
    }

    /// Gives the flags to every job, and adds warnings about the settings that have no effect. The variables
    /// are checked only by the wrapper that `runs_compiler`, so that a chain of wrappers warns once.
    pub fn apply(&self, plan: &mut Plan, runs_compiler: bool) {
        plan.jobs_mut().for_each(|job| job.variables.extend(self.variables.iter().cloned()));
        if self.options.wrapper {
            plan.warnings.extend(self.flags.iter().filter_map(run_time_flag_warning));
            plan.warnings.extend(variable_warnings().filter(|_| runs_compiler));
        }
    }
}

fn run_time_flag_warning(flag: &Setting) -> Option<String> {
    let (name, variable) = (flag.spec.name, flag.spec.variable());
    (flag.spec.scope == Scope::Run)
        .then(|| format!("--typeart-{name} does nothing here: set {variable} when you run the program"))
}

/// Warnings about the variables that look like settings and have no effect.
pub fn variable_warnings() -> impl Iterator<Item = String> {
    let unread = env::var_os("TYPEART_CONFIG_FILE").filter(|path| !path.is_empty());
    let unread = unread.map(|_| "TYPEART_CONFIG_FILE is not read: put its options in TYPEART_OPTIONS".into());
    typeart_options::misspellings(env::vars_os().map(|(name, _)| name), |_| true).chain(unread)
}
