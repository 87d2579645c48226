//! The options of the driver, the pass and the runtime. This crate does no I/O.
//!
//! From the strongest source to the weakest: a `--typeart-NAME` flag, the variable `TYPEART_NAME`, the list
//! in `TYPEART_OPTIONS`, and the lists for one stage, `TYPEART_OPTIONS_HEAP` and `TYPEART_OPTIONS_STACK`.
//! Only the driver sees flags; it hands them on as [`variables`].

mod allocator;
mod launcher;
mod setting;
mod table;
mod value;

pub use allocator::Allocator;
pub use launcher::{launcher_variables, with_launcher_variables};
pub use setting::{FLAG_PREFIX, Setting, misspellings, variables};
pub use table::{Form, Options, Scope, Spec, TABLE};
pub use value::{DeviceCompiler, DeviceMode, Emit};

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("unknown option '{}' in {origin}; did you mean '{nearest}'?", name.escape_debug())]
    Unknown { origin: String, name: String, nearest: String },
    #[error("option '{name}' in {origin} must be {expected}, not '{}'", value.escape_debug())]
    Value { origin: String, name: &'static str, value: String, expected: String },
    #[error("option '{name}' in {origin} must be written as {usage}")]
    Usage { origin: String, name: &'static str, usage: String },
}

/// The lists, weakest first, each with the scope that it has no say in.
const LISTS: [(&str, Option<Scope>); 3] = [
    ("TYPEART_OPTIONS_HEAP", Some(Scope::Stack)),
    ("TYPEART_OPTIONS_STACK", Some(Scope::Heap)),
    ("TYPEART_OPTIONS", None),
];

impl Default for Options {
    fn default() -> Self {
        let mut options = Self::blank();
        for spec in TABLE.iter().filter(|spec| !spec.default.is_empty()) {
            (spec.store)(&mut options, spec.default.as_ref()).expect("a default is a valid value");
        }
        options
    }
}

impl Options {
    /// Reads the variables that `lookup` finds. An empty one counts as unset.
    pub fn from_env(lookup: impl Fn(&str) -> Option<OsString>) -> Result<Self, Error> {
        let (options, errors) = Self::from_env_lenient(lookup);
        errors.into_iter().next().map_or(Ok(options), Err)
    }

    /// As [`Self::from_env`], but a bad setting is skipped and listed, and all the others hold.
    pub fn from_env_lenient(lookup: impl Fn(&str) -> Option<OsString>) -> (Self, Vec<Error>) {
        let mut options = Self::default();
        let mut errors = Vec::new();
        let mut global_is_set = false;
        let mut apply = |setting: Result<Setting, Error>, origin: &str| match setting
            .and_then(|setting| setting.apply(&mut options, origin).map(|()| setting.spec))
        {
            Ok(spec) => global_is_set |= spec.name == "global",
            Err(error) => errors.push(error),
        };
        for (variable, foreign) in LISTS {
            for item in value::items(&lookup(variable).unwrap_or_default()) {
                let setting = Setting::parse(item.as_bytes(), "", variable);
                if !setting.as_ref().is_ok_and(|setting| Some(setting.spec.scope) == foreign) {
                    apply(setting, variable);
                }
            }
        }
        for spec in TABLE {
            let variable = spec.variable();
            let value = lookup(&variable).unwrap_or_default();
            let value = value::trim(value.as_bytes());
            if !value.is_empty() {
                apply(Ok(Setting { spec, value: value.into() }), &variable);
            }
        }
        if !global_is_set {
            options.global = options.stack;
        }
        options.filter &= !options.filter_implementation.eq_ignore_ascii_case("none");
        (options, errors)
    }
}

#[cfg(test)]
mod tests;
