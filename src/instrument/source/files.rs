//! The names under which sites know their files, and the compile directory that the relative ones start from.

use crate::llvm::{Facts, Module, Node};
use crate::source::marker::Markers;
use std::path::Path;
use typeart_layout::abi::MLIR_UNIT;
use typeart_layout::paths::{self, PathFlags};

pub struct Files {
    pub source: String,
    pub directory: String,
    /// What debug information has for the compile directory. `None` in MLIR, which splits each name at its last slash.
    described_directory: Option<String>,
    flags: PathFlags,
}

impl Files {
    pub fn new(module: Module, markers: &Markers) -> Self {
        let flags = PathFlags(std::env::var(paths::VARIABLE).unwrap_or_default());
        // Unlike the module's own name, this one follows -ffile-prefix-map.
        let (source, described) = match module.compile_unit().map(Node::facts) {
            Some(facts) => (facts.file.get().into_owned(), facts.directory.get().into_owned()),
            None => (module.source_file().into(), String::new()),
        };
        Self {
            source: flags.map(&source),
            directory: markers.directory().map_or_else(|| flags.directory(&described), String::from),
            described_directory: module.global(MLIR_UNIT).is_none().then_some(described),
            flags,
        }
    }

    /// A file's name, and whether it starts from the compile directory. One that a prefix map made relative does not.
    pub fn name(&self, facts: &Facts) -> (String, bool) {
        let (directory, file) = (facts.directory.get(), facts.file.get());
        if self.described_directory.as_deref() == Some(&directory) {
            return (file.into(), true);
        }
        let whole = Path::new(&*directory).join(&*file);
        (self.flags.map(&whole.to_string_lossy()), self.described_directory.is_none() && whole.is_relative())
    }
}
