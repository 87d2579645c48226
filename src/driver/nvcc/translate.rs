//! Translating nvcc's options into Clang's.

use super::command_line::{Argument, CommandLine};
use super::table::{FAST_MATH, Meaning, PER_THREAD};
use crate::driver::response_file;
use crate::driver::word::joined;
use anyhow::{Result, bail};
use std::collections::HashMap;
use std::ffi::OsString;

/// The words of a value such as that of `-Xcompiler`, which nvcc lets a shell split.
fn shell_words(argument: &Argument) -> Vec<OsString> {
    argument.items().into_iter().flat_map(|item| response_file::words(item.into_encoded_bytes())).collect()
}

fn preprocessor_flags(argument: &Argument) -> Vec<OsString> {
    match argument.meaning {
        Meaning::Each(flag) => {
            argument.items().into_iter().flat_map(|item| [flag.into(), unescaped(item)]).collect()
        }
        Meaning::Standard => vec![joined("-std=", &argument.value)],
        _ => Vec::new(),
    }
}

/// Builds write a string macro as `-DNAME=\"text\"` for nvcc, whose shell then drops the backslashes.
fn unescaped(item: OsString) -> OsString {
    item.to_str().map(|text| text.replace("\\\"", "\"").into()).unwrap_or(item)
}

/// The flags with which Clang parses a source as nvcc does. Of `-Xcompiler` only `-D`, `-U` and `-I` are
/// kept, since Clang may not know the others.
pub fn for_parsing(line: &CommandLine) -> Vec<OsString> {
    let is_joined = |word: &OsString| matches!(word.as_encoded_bytes(), [b'-', b'D' | b'U' | b'I', _, ..]);
    let words = |argument: &Argument| match argument.meaning {
        Meaning::HostWords => shell_words(argument).into_iter().filter(is_joined).collect(),
        _ => preprocessor_flags(argument),
    };
    line.all().into_iter().flat_map(words).collect()
}

/// The flags with which Clang compiles a source in nvcc's place.
pub fn for_compiling(line: &CommandLine) -> Result<Vec<OsString>> {
    // nvcc optimises the device code whatever `-O` says, and can link only objects from Clang's old
    // offload driver.
    let defaults =
        ["-Xarch_device", "-O3", "-mllvm", "-nvvm-reflect-add=__CUDA_PREC_SQRT=1", "--no-offload-new-driver"];
    let mut words = Vec::from(defaults.map(OsString::from));
    let arguments = line.all();
    let mut last_values = HashMap::new();
    for argument in &arguments {
        if let Meaning::If(choice) = argument.meaning {
            last_values.insert(choice, &argument.value);
        }
    }
    for argument in arguments {
        match argument.meaning {
            Meaning::OnlyNvcc => bail!(
                "Clang has nothing like nvcc's {}: leave it out, or use --typeart-device-compiler=nvcc",
                argument.words[0].display()
            ),
            Meaning::Separable => words.push("-fgpu-rdc".into()),
            Meaning::HostWords => words.extend(shell_words(argument)),
            Meaning::AssemblerWords => {
                words.extend(shell_words(argument).into_iter().flat_map(|word| ["-Xcuda-ptxas".into(), word]))
            }
            Meaning::Becomes([first @ .., last]) => {
                words.extend(first.iter().map(OsString::from).chain([joined(last, &argument.value)]))
            }
            Meaning::If(choice @ (value, own)) if last_values[&choice] == value => {
                words.extend(own.iter().map(OsString::from))
            }
            Meaning::FastMath => {
                let implied = FAST_MATH.into_iter().filter(|choice| !last_values.contains_key(choice));
                words.push("-fgpu-approx-transcendentals".into());
                words.extend(implied.flat_map(|(_, own)| own).map(OsString::from));
            }
            Meaning::Unknown => words.extend(argument.words.iter().cloned()),
            _ => words.extend(preprocessor_flags(argument)),
        }
    }
    // Under nvcc the macro does as much as `--default-stream per-thread`.
    let defines = |word: &OsString| {
        let word = word.to_string_lossy();
        word.trim_start_matches("-D").split('=').next() == Some("CUDA_API_PER_THREAD_DEFAULT_STREAM")
    };
    if for_parsing(line).iter().any(defines) {
        words.extend(PER_THREAD.iter().map(OsString::from));
    }
    Ok(words)
}
