//! What a command line with MLIR inputs asks for.

use crate::driver::command_line::table::{self, Meaning};
use crate::driver::command_line::{CommandLine, Target, is_mlir};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// The command line, read for what concerns MLIR.
#[derive(Default)]
pub struct Arguments {
    /// Every word, with `-x ir` for `-x mlir`.
    pub all: Vec<OsString>,
    /// Each option with its first value, which is empty if it has none.
    options: Vec<(OsString, OsString)>,
    /// The positions of the MLIR inputs in `all`.
    pub inputs: Vec<usize>,
    pub has_other_inputs: bool,
}

impl Arguments {
    pub fn read(arguments: Vec<OsString>) -> Self {
        let (mut words, mut language, mut at) = (Self { all: arguments, ..Self::default() }, None, 0);
        while let Some(word) = words.all.get(at).cloned() {
            if word.len() > 1 && word.as_bytes().starts_with(b"-") {
                let option = table::read(word.as_bytes());
                let next = words.all.get(at + 1).filter(|_| option.values > 0).cloned();
                let value = next.unwrap_or_else(|| OsStr::from_bytes(option.joined).into());
                if option.meaning == Meaning::Language {
                    language = (value != "none").then(|| value.to_string_lossy().into_owned());
                    if value == "mlir" {
                        words.all[at + option.values] = if option.values == 0 { "-xir" } else { "ir" }.into();
                    }
                }
                at += option.values;
                words.options.push((word, value));
            } else if is_mlir(language.as_deref(), &word) {
                if let Some(other) = language.as_deref().filter(|&name| name != "mlir") {
                    words.all.splice(at..=at, ["-xir".into(), word, format!("-x{other}").into()]);
                    words.inputs.push(at + 1);
                    at += 2;
                } else {
                    words.inputs.push(at);
                }
            } else {
                words.has_other_inputs |= !word.is_empty();
            }
            at += 1;
        }
        words
    }

    pub fn has(&self, names: &[&str]) -> bool {
        self.options.iter().any(|(word, _)| names.iter().any(|name| word == name))
    }

    /// The values of an option, whether they are joined to `name` or follow it.
    pub fn values(&self, name: &str) -> impl Iterator<Item = &OsStr> {
        self.options.iter().filter_map(move |(word, value)| {
            match word.as_bytes().strip_prefix(name.as_bytes())? {
                [] => Some(&**value),
                joined => Some(OsStr::from_bytes(joined)),
            }
        })
    }

    pub fn last(&self, names: &[&str]) -> Option<&OsStr> {
        names.iter().find_map(|name| self.values(name).last())
    }

    pub fn output(&self) -> Option<PathBuf> {
        self.last(&["--output=", "--output", "-o"]).map(Into::into)
    }

    pub fn has_debug_info(&self) -> bool {
        let is_level = |rest: &&OsStr| {
            let starts =
                ["gdb", "dwarf", "line-", "lldb"].iter().any(|it| rest.as_bytes().starts_with(it.as_bytes()));
            starts || rest.as_bytes().iter().all(u8::is_ascii_digit)
        };
        self.values("-g").filter(is_level).last().is_some_and(|level| level != "0" && level != "gdb0")
    }

    /// The GPUs that are named, such as `sm_80`, or else the start of the device's triple, such as `spirv64`.
    pub fn architectures(&self, line: &CommandLine) -> Vec<String> {
        let lists = ["--offload-arch=", "--cuda-gpu-arch="].into_iter().flat_map(|name| self.values(name));
        let mut names: Vec<_> = lists.map(OsStr::to_string_lossy).collect();
        if names.is_empty() && line.target() == Target::Device {
            let named = self.last(&["-march=", "-mcpu=", "--target=", "-target"]).unwrap_or_default();
            let name = named.to_string_lossy();
            return vec![
                if name.contains(':') { &name } else { name.split('-').next().unwrap_or_default() }.into(),
            ];
        }
        names.dedup();
        names.iter().flat_map(|list| list.split(',')).map(String::from).collect()
    }
}

/// The path and the contents of the file that `-MD` asks for.
pub fn dependency_file(words: &Arguments, input: &OsStr) -> (PathBuf, Vec<u8>) {
    let object = words.output().unwrap_or_else(|| default_output(input, "o"));
    let escaped = |name: &OsStr| -> Vec<u8> {
        let escape = |&byte: &u8| match byte {
            b' ' | b'#' => vec![b'\\', byte],
            b'$' => vec![byte; 2],
            _ => vec![byte],
        };
        name.as_bytes().iter().flat_map(escape).collect()
    };
    let mut targets: Vec<_> = words.values("-MT").map(|name| name.as_bytes().into()).collect();
    targets.extend(words.values("-MQ").map(escaped));
    if targets.is_empty() {
        targets.push(escaped(object.as_ref()));
    }
    let path = words.last(&["-MF"]).map_or(object.with_extension("d"), Into::into);
    (path, [targets.join(&b' '), b": ".into(), escaped(input), b"\n".into()].concat())
}

/// The name that Clang gives an output in the current folder.
pub fn default_output(input: &OsStr, extension: &str) -> PathBuf {
    Path::new(Path::new(input).file_name().unwrap_or(input)).with_extension(extension)
}
