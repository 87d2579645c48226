//! gfortran's `-MD` and its kin, which Flang lacks: rules for make that name a source's modules and included files.

use super::sources::Sources;
use crate::driver::command_line::table;
use crate::driver::plan::Step;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

#[derive(Default)]
pub struct Request {
    /// `-MD` or `-MMD`.
    is_side_effect: bool,
    /// `-M` or `-MM`: nothing is compiled.
    pub is_only_product: bool,
    has_phony_targets: bool,
    file: Option<PathBuf>,
    targets: Vec<String>,
    output: Option<PathBuf>,
    /// The user's declarations, which every object depends on.
    declarations: Vec<PathBuf>,
}

fn for_make(name: impl AsRef<OsStr>) -> String {
    name.as_ref().to_string_lossy().replace('$', "$$").replace(' ', "\\ ").replace('#', "\\#")
}

impl Request {
    /// Also returns the other words.
    pub fn take(words: &[OsString], declarations: &[PathBuf]) -> (Self, Vec<OsString>) {
        let mut request = Self { declarations: declarations.to_vec(), ..Self::default() };
        let (mut kept, mut rest) = (Vec::new(), words.iter());
        while let Some(word) = rest.next() {
            let values: Vec<_> = rest.by_ref().take(table::read(word.as_bytes()).values).collect();
            let value = |joined| values.first().map_or(OsStr::from_bytes(joined), |value| value.as_os_str());
            match word.as_bytes() {
                b"-MD" | b"-MMD" => request.is_side_effect = true,
                b"-M" | b"-MM" => request.is_only_product = true,
                b"-MP" => request.has_phony_targets = true,
                [b'-', b'M', b'F', joined @ ..] => request.file = Some(value(joined).into()),
                [b'-', b'M', b'T', joined @ ..] => {
                    request.targets.push(value(joined).to_string_lossy().into())
                }
                [b'-', b'M', b'Q', joined @ ..] => request.targets.push(for_make(value(joined))),
                other => {
                    request.output =
                        other.strip_prefix(b"-o").map(|joined| value(joined).into()).or(request.output);
                    kept.extend([word].into_iter().chain(values).cloned());
                }
            }
        }
        (request, kept)
    }

    fn rule(&self, sources: &Sources, source: &Path, object: &Path) -> String {
        let needs = sources.needs(source);
        let modules = needs.defined.iter().map(|name| for_make(sources.module_folder().join(name)));
        let own = if self.targets.is_empty() { vec![for_make(object)] } else { self.targets.clone() };
        let used = needs.used.difference(&needs.defined).filter_map(|name| sources.find("".as_ref(), name));
        let is_other = |file: &&PathBuf| source.strip_prefix(".").unwrap_or(source) != *file;
        let read = needs.files.iter().filter(is_other).cloned().chain(used);
        let others: Vec<_> = read.chain(self.declarations.iter().cloned()).map(for_make).collect();
        let targets = own.into_iter().chain(modules).collect::<Vec<_>>().join(" ");
        let rule = format!("{targets}: {}\n", [&[for_make(source)], &others[..]].concat().join(" "));
        others.iter().filter(|_| self.has_phony_targets).fold(rule, |text, file| text + file + ":\n")
    }

    /// They write the rules, which name a used module only if it exists.
    pub fn steps(&self, sources: &Sources) -> Vec<Step> {
        let object = |source: &Path| Path::new(source.file_name().unwrap_or_default()).with_extension("o");
        if self.is_only_product {
            let rules: String =
                sources.inputs.iter().map(|source| self.rule(sources, source, &object(source))).collect();
            return vec![match self.file.clone().or(self.output.clone()) {
                Some(path) => Step::Write { path, contents: rules.into() },
                None => Step::Print(rules.trim_end().into()),
            }];
        }
        let write = |source: &&Path| {
            let object = self.output.clone().unwrap_or_else(|| object(source));
            let path = self.file.clone().unwrap_or_else(|| object.with_extension("d"));
            Step::Write { path, contents: self.rule(sources, source, &object).into() }
        };
        sources.inputs.iter().filter(|_| self.is_side_effect).map(write).collect()
    }
}
