//! The options that the environment gives this process.

use super::log::warn;
use std::sync::LazyLock;
use typeart_options::{Options, Scope, with_launcher_variables};

pub static OPTIONS: LazyLock<Options> = LazyLock::new(|| {
    let (options, errors) = Options::from_env_lenient(with_launcher_variables(|name| std::env::var_os(name)));
    errors.iter().for_each(|error| warn(format_args!("{error}")));
    let names = std::env::vars_os().map(|(name, _)| name);
    typeart_options::misspellings(names, |spec| matches!(spec.scope, Scope::Run | Scope::Everywhere))
        .for_each(|warning| warn(format_args!("{warning}")));
    options
});
