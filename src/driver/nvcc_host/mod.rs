//! `typeart-clang++` as the host compiler that nvcc runs, in the place of the one that the build has named.

mod intrinsics;
mod replaced;

pub use replaced::Replaced;

use crate::driver::clang::{self, without_unused_warnings};
use crate::driver::command_line::CommandLine;
use crate::driver::gcc_flags;
use crate::driver::kind::Language;
use crate::driver::plan::{Plan, Step};
use anyhow::Result;
use std::ffi::OsString;
use std::path::PathBuf;
use typeart_options::Options;

/// Clang has these warnings for the files that nvcc writes, or for flags that are meant for GCC. Under `-Werror` they
/// would cost a file its instrumentation.
const SILENCED_WARNINGS: [&str; 5] = [
    "-Wno-unused-function",
    "-Wno-unneeded-internal-declaration",
    "-Wno-gnu-line-marker",
    "-Wno-unknown-warning-option",
    "-Wno-ignored-optimization-argument",
];
/// How the names end of the preprocessed files that nvcc's front end reads, for the device and for the host.
const PREPROCESSED: &[&str] = &[".cpp1.ii", ".cpp4.ii"];
/// How the name ends of the file that the front end writes for the host compiler.
const TRANSLATED: &[&str] = &[".cudafe1.cpp"];

/// Words that are meant for the replaced compiler, as Clang takes them.
pub fn in_clangs_terms(replaced: &Replaced, words: &[OsString]) -> Vec<OsString> {
    let kept = words.iter().filter(|word| !gcc_flags::is_harmless(word)).cloned();
    let first = without_unused_warnings(replaced.compile_flags.clone());
    first.into_iter().chain(kept).chain(SILENCED_WARNINGS.map(OsString::from)).collect()
}

pub(super) fn plan(
    replaced: &Replaced,
    language: Language,
    line: CommandLine,
    options: &Options,
) -> Result<Plan> {
    if !line.has_work() {
        return clang::plan(language, line, options);
    }
    let mut words = in_clangs_terms(replaced, &line.words);
    words.extend(line.linkage().iter().flat_map(|_| replaced.link_flags.iter().cloned()));
    let file = |ends: &[&str]| {
        let is_it =
            |word: &&OsString| ends.iter().any(|end| word.as_encoded_bytes().ends_with(end.as_bytes()));
        line.words.iter().find(is_it).map(PathBuf::from)
    };
    let mut plan = clang::plan(language, CommandLine::read(words, |_| None)?, options)?;
    if let Some(path) = file(TRANSLATED) {
        plan.steps.insert(0, Step::Rewrite { path, edit: intrinsics::restore });
    } else if let Some(path) = file(PREPROCESSED) {
        plan.wait_for_all();
        plan.steps.push(Step::Rewrite { path, edit: intrinsics::hide });
    }
    Ok(plan)
}
