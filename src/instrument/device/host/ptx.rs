//! The limits of kernels, from PTX as nvcc writes it: a directive on each line between an entry and its body.

use crate::device::limits::parse_numbers;
use crate::device::nvptx;
use foldhash::HashMap;
use typeart_layout::device::Kernel;

/// Each directive, with the attribute that LLVM has for it.
const DIRECTIVES: &[(&str, &str)] = &[
    (".maxntid", "nvvm.maxntid"),
    (".reqntid", "nvvm.reqntid"),
    (".minnctapersm", "nvvm.minctasm"),
    (".maxnreg", "nvvm.maxnreg"),
    (".maxclusterrank", "nvvm.maxclusterrank"),
    (".reqnctapercluster", "nvvm.cluster_dim"),
];

pub type Directives = HashMap<&'static str, String>;

#[derive(Default)]
pub struct Module {
    pub architecture: String,
    pub entries: HashMap<String, Directives>,
}

pub fn read(text: &str) -> Module {
    let mut module = Module::default();
    let mut entry = None;
    for line in text.lines().map(str::trim).filter(|line| line.starts_with(['.', '{'])) {
        let (word, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        let before = |text: &str, end| text.split(end).next().unwrap_or_default().trim().to_owned();
        if let Some((_, name)) = line.split_once(".entry ") {
            entry = Some(before(name, '('));
        } else if word == ".target" {
            module.architecture = before(rest, ',');
        } else if word.starts_with('{') || line.contains(".func") {
            entry = None;
        } else if let (Some(entry), Some((_, key))) = (&entry, DIRECTIVES.iter().find(|row| row.0 == word)) {
            module.entries.entry(entry.clone()).or_default().insert(key, rest.into());
        }
    }
    module
}

pub fn apply(directives: &Directives, kernel: &mut Kernel) {
    nvptx::read_limits(kernel, |attribute| parse_numbers(directives.get(attribute)?));
}
