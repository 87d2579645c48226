//! One option with its value, from a flag or from an item of a list.

use crate::value::trim;
use crate::{Error, Form, Options, Spec, TABLE};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

pub const FLAG_PREFIX: &str = "--typeart-";

/// No option's name is nearly this long, so longer text is not compared with them.
const MAX_NAME_BYTES: usize = 100;

#[derive(Clone, Debug)]
pub struct Setting {
    pub spec: &'static Spec,
    pub value: OsString,
}

impl Setting {
    /// Reads `--typeart-NAME[=VALUE]` or `--typeart-no-NAME`. Any other argument gives `None`.
    pub fn from_flag(argument: &OsStr) -> Option<Result<Self, Error>> {
        let item = argument.as_bytes().strip_prefix(FLAG_PREFIX.as_bytes())?;
        Some(Self::parse(item, FLAG_PREFIX, "the command line").and_then(|setting| {
            setting.apply(&mut Options::blank(), "the command line")?;
            Ok(setting)
        }))
    }

    /// Reads `NAME[=VALUE]` or `no-NAME`. Messages put `prefix` before each name.
    pub(crate) fn parse(item: &[u8], prefix: &str, origin: &str) -> Result<Self, Error> {
        let mut parts = item.splitn(2, |&byte| byte == b'=').map(trim);
        let written = parts.next().unwrap_or_default().to_string_lossy();
        let name = written.to_ascii_lowercase().replace('_', "-");
        let (negation, name) = name.strip_prefix("no-").map_or(("", &*name), |name| ("no-", name));
        let Some(spec) = TABLE.iter().find(|spec| spec.name == name) else {
            let nearest = format!("{prefix}{negation}{}", nearest(name).0.name);
            return Err(Error::Unknown {
                origin: origin.into(),
                name: format!("{prefix}{written}"),
                nearest,
            });
        };
        let value = match (spec.form, negation, parts.next()) {
            (Form::Switch, "", None) => "on".as_ref(),
            (Form::Switch, _, None) => "off".as_ref(),
            (_, "", Some(value)) if !value.is_empty() => value,
            (form, ..) => {
                let usage = match form {
                    Form::Switch => format!("{prefix}{name} or {prefix}no-{name}"),
                    Form::Single(value) | Form::Repeated(value) => format!("{prefix}{name}={value}"),
                };
                return Err(Error::Usage { origin: origin.into(), name: spec.name, usage });
            }
        };
        Ok(Self { spec, value: value.into() })
    }

    pub(crate) fn apply(&self, options: &mut Options, origin: &str) -> Result<(), Error> {
        (self.spec.store)(options, &self.value).map_err(|expected| Error::Value {
            origin: origin.into(),
            name: self.spec.name,
            value: self.value.to_string_lossy().into(),
            expected,
        })
    }
}

/// The option whose name is the fewest edits from `name`, and that number.
fn nearest(name: &str) -> (&'static Spec, usize) {
    let name: String = name.chars().take(MAX_NAME_BYTES).collect();
    let distances = TABLE.iter().map(|spec| (spec, strsim::osa_distance(&name, spec.name)));
    distances.min_by_key(|&(_, distance)| distance).expect("the table has rows")
}

/// The option that `variable` was probably meant to set. Users and their tools have `TYPEART_*` variables of
/// their own, such as `TYPEART_ROOT`, so only a near miss counts.
pub(crate) fn misspelt(variable: &str) -> Option<&'static Spec> {
    let name = variable.strip_prefix("TYPEART_")?.to_ascii_lowercase().replace('_', "-");
    let (spec, distance) = nearest(&name);
    (distance <= 1 + name.len() / 12 && spec.variable() != variable).then_some(spec)
}

/// A warning for each of the variables that is a near miss of an option for which `matters` holds.
pub fn misspellings(
    variables: impl Iterator<Item = OsString>,
    matters: impl Fn(&Spec) -> bool,
) -> impl Iterator<Item = String> {
    variables.filter_map(move |name| {
        let name = name.to_str()?;
        let meant = misspelt(name).filter(|spec| matters(spec))?.variable();
        Some(format!("unknown variable {}; did you mean {meant}?", name.escape_debug()))
    })
}

/// The variables that give a child process these flags on top of what `lookup` finds.
pub fn variables(flags: &[Setting], lookup: impl Fn(&str) -> Option<OsString>) -> Vec<(String, OsString)> {
    let variable = |spec: &'static Spec| {
        let mut values =
            flags.iter().filter(|flag| flag.spec.name == spec.name).map(|flag| flag.value.clone());
        let last = values.next_back()?;
        let name = spec.variable();
        let value = match spec.form {
            Form::Repeated(_) => {
                lookup(&name).into_iter().chain(values).chain([last]).collect::<Vec<_>>().join(";".as_ref())
            }
            _ => last,
        };
        Some((name, value))
    };
    TABLE.iter().filter_map(variable).collect()
}
