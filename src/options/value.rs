//! How each type of value is read. An error says what was expected.

use crate::{Allocator, Form};
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

pub(crate) trait Value<Field = Self> {
    const FORM: Form;
    /// Leaves `field` alone on an error.
    fn store(field: &mut Field, text: &OsStr) -> Result<(), String>;
}

pub(crate) fn trim(text: &[u8]) -> &OsStr {
    OsStr::from_bytes(text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text).trim_ascii())
}

/// The items of a list, which `;` or line ends separate.
pub(crate) fn items(list: &OsStr) -> impl Iterator<Item = &OsStr> {
    list.as_bytes().split(|byte| b";\r\n".contains(byte)).map(trim).filter(|item| !item.is_empty())
}

fn utf8(text: &OsStr) -> Result<&str, String> {
    text.to_str().ok_or_else(|| "text in UTF-8".into())
}

fn is_any(text: &OsStr, words: &[&str]) -> bool {
    words.iter().any(|word| text.eq_ignore_ascii_case(word))
}

fn choice<T: Copy>(text: &OsStr, choices: &[(&str, T)]) -> Result<T, String> {
    let found = choices.iter().find(|(name, _)| is_any(text, &[name])).map(|&(_, value)| value);
    found.ok_or_else(|| choices.iter().map(|&(name, _)| name).collect::<Vec<_>>().join(" or "))
}

impl Value for bool {
    const FORM: Form = Form::Switch;
    fn store(field: &mut Self, text: &OsStr) -> Result<(), String> {
        let on = is_any(text, &["on", "true", "yes", "1"]);
        if !on && !is_any(text, &["off", "false", "no", "0"]) {
            return Err("on or off".into());
        }
        *field = on;
        Ok(())
    }
}

/// A switch that also takes the level names that users know from other tools.
pub(crate) struct Verbosity;

impl Value<bool> for Verbosity {
    const FORM: Form = Form::Switch;
    fn store(field: &mut bool, text: &OsStr) -> Result<(), String> {
        let level = is_any(text, &["error", "warn", "info", "debug", "trace"]);
        bool::store(field, if level { "on".as_ref() } else { text })
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum DeviceCompiler {
    #[default]
    Auto,
    Nvcc,
    Clang,
}

impl Value for DeviceCompiler {
    const FORM: Form = Form::Single("NAME");
    fn store(field: &mut Self, text: &OsStr) -> Result<(), String> {
        *field = choice(text, &[("auto", Self::Auto), ("nvcc", Self::Nvcc), ("clang", Self::Clang)])?;
        Ok(())
    }
}

impl Value for u8 {
    const FORM: Form = Form::Single("N");
    fn store(field: &mut Self, text: &OsStr) -> Result<(), String> {
        *field = utf8(text)?.parse().map_err(|_| "a number from 0 to 255")?;
        Ok(())
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum DeviceMode {
    #[default]
    Describe,
    Track,
}

impl Value for DeviceMode {
    const FORM: Form = Form::Single("MODE");
    fn store(field: &mut Self, text: &OsStr) -> Result<(), String> {
        *field = choice(text, &[("describe", Self::Describe), ("track", Self::Track)])?;
        Ok(())
    }
}

impl Value for String {
    const FORM: Form = Form::Single("TEXT");
    fn store(field: &mut Self, text: &OsStr) -> Result<(), String> {
        *field = utf8(text)?.into();
        Ok(())
    }
}

impl Value for Option<PathBuf> {
    const FORM: Form = Form::Single("PATH");
    fn store(field: &mut Self, text: &OsStr) -> Result<(), String> {
        *field = Some(text.into());
        Ok(())
    }
}

impl Value for Vec<PathBuf> {
    const FORM: Form = Form::Repeated("FILE");
    fn store(field: &mut Self, text: &OsStr) -> Result<(), String> {
        for path in items(text).map(PathBuf::from) {
            field.retain(|earlier| *earlier != path);
            field.push(path);
        }
        Ok(())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Emit {
    Mlir,
}

impl Value for Option<Emit> {
    const FORM: Form = Form::Single("FORM");
    fn store(field: &mut Self, text: &OsStr) -> Result<(), String> {
        *field = Some(is_any(text, &["mlir"]).then_some(Emit::Mlir).ok_or("mlir")?);
        Ok(())
    }
}

impl Value for Vec<Allocator> {
    const FORM: Form = Form::Repeated(Allocator::SYNTAX);
    fn store(field: &mut Self, text: &OsStr) -> Result<(), String> {
        let parse = |item| Allocator::parse(utf8(item)?).ok_or_else(|| Allocator::SYNTAX.to_owned());
        let added = items(text).map(parse).collect::<Result<Vec<_>, _>>()?;
        // Sources are read from the weakest up, so a later word on one function replaces an earlier one.
        let last: BTreeMap<_, _> =
            added.iter().enumerate().map(|(at, it)| ((&it.alloc, &it.free), at)).collect();
        field.retain(|earlier| !last.contains_key(&(&earlier.alloc, &earlier.free)));
        let kept: BTreeSet<_> = last.into_values().collect();
        field.extend(kept.into_iter().map(|at| added[at].clone()));
        Ok(())
    }
}
