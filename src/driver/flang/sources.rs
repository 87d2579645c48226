//! What Fortran sources read and define: modules, and included files.

use crate::driver::job::Job;
use anyhow::{Result, bail};
use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// gfortran compresses its modules with gzip.
const GFORTRAN_MODULE: [u8; 2] = [0x1f, 0x8b];

#[derive(Default, Debug, PartialEq)]
pub struct Needs {
    /// The names of module files, such as `grid.mod`.
    pub used: BTreeSet<String>,
    pub defined: BTreeSet<String>,
    pub files: BTreeSet<PathBuf>,
}

/// The values of an option, joined or apart.
pub fn values<'a>(words: &'a [OsString], option: &'a str) -> impl Iterator<Item = &'a OsStr> {
    words.iter().enumerate().filter_map(move |(index, word)| {
        match word.as_bytes().strip_prefix(option.as_bytes())? {
            [] => words.get(index + 1).map(OsString::as_os_str),
            joined => Some(OsStr::from_bytes(joined)),
        }
    })
}

/// One command's sources, and where it looks for what they name.
pub struct Sources<'a> {
    pub flang: &'a Path,
    pub words: &'a [OsString],
    pub inputs: Vec<&'a Path>,
}

impl Needs {
    fn read_statement(&mut self, statement: &str) {
        let words = statement.split(|c: char| !c.is_alphanumeric() && c != '_' && c != '$');
        let words: Vec<_> = words.filter(|word| !word.is_empty()).take(4).map(str::to_lowercase).collect();
        let words: Vec<_> = words.iter().map(String::as_str).collect();
        match words[..] {
            _ if statement
                .split("only")
                .next()
                .is_some_and(|start| start.contains('=') && !start.contains("=>")) => {}
            ["use", "intrinsic", _, ..] => {}
            ["use", "non_intrinsic", name, ..] | ["use", name, ..] | ["submodule", name, ..] => {
                self.used.insert(format!("{name}.mod"));
            }
            ["module", name] => _ = self.defined.insert(format!("{name}.mod")),
            _ => {}
        }
    }

    /// `find` gives the path of a file that an INCLUDE line names.
    fn read(&mut self, text: &[u8], find: &dyn Fn(&str) -> Option<PathBuf>) {
        for line in String::from_utf8_lossy(text).lines().map(str::trim) {
            let quoted = line.split(['"', '\'']).nth(1);
            if line.starts_with("#line") {
                self.files.extend(quoted.map(|name| name.trim_start_matches("./").into()));
            } else if line.get(..7).is_some_and(|start| start.eq_ignore_ascii_case("include")) {
                let Some(path) = quoted.and_then(find).filter(|path| self.files.insert(path.clone())) else {
                    continue;
                };
                self.read(&fs::read(path).unwrap_or_default(), find);
            } else if !line.starts_with('#') {
                let code = line.split(['!', '"', '\'']).next().unwrap_or_default();
                code.split(';').for_each(|statement| self.read_statement(statement));
            }
        }
    }
}

impl Sources<'_> {
    /// Where the command writes its modules.
    pub fn module_folder(&self) -> &Path {
        Path::new(
            values(self.words, "-J").chain(values(self.words, "-module-dir")).last().unwrap_or_default(),
        )
    }

    /// The file that Flang will take for this name.
    pub fn find(&self, first: &Path, name: &str) -> Option<PathBuf> {
        let folders =
            [first].into_iter().chain(values(self.words, "-I").map(Path::new)).chain([self.module_folder()]);
        folders.map(|folder| folder.join(name)).find(|path| path.is_file())
    }

    fn needs_in(&self, source: &Path, text: &[u8]) -> Needs {
        let mut needs = Needs::default();
        needs.read(text, &|name| self.find(source.parent()?, name));
        needs
    }

    /// After Flang's preprocessor, which also drops comments and joins continued lines.
    pub fn needs(&self, source: &Path) -> Needs {
        let mut job = Job::new(self.flang.into(), vec!["-E".into()]);
        for option in ["-I", "-D", "-U"] {
            job.arguments.extend(values(self.words, option).flat_map(|value| [option.into(), value.into()]));
        }
        let starts = ["-cpp", "-nocpp", "-ffixed-", "-ffree-", "-fopenmp", "-fopenacc"];
        let is_kept =
            |word: &&OsString| starts.iter().any(|start| word.as_bytes().starts_with(start.as_bytes()));
        job.arguments.extend(self.words.iter().filter(is_kept).cloned().chain([source.into()]));
        self.needs_in(source, &job.ask().map(|output| output.stdout).unwrap_or_default())
    }

    /// Flang would take such a module for source, and complain of each of its bytes. The preprocessor runs only if the
    /// raw text seems to use one.
    pub fn refuse_gfortran_modules(&self) -> Result<()> {
        let is_foreign = |path: &PathBuf| {
            let mut start = [0; 2];
            File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
                && start == GFORTRAN_MODULE
        };
        let first_foreign = |needs_of: &dyn Fn(&Path) -> Needs| {
            let all: Vec<_> = self.inputs.iter().map(|&source| (source, needs_of(source))).collect();
            let is_outside = |name: &&String| !all.iter().any(|(_, needs)| needs.defined.contains(*name));
            all.iter().find_map(|(source, needs)| {
                let found =
                    needs.used.iter().filter(is_outside).filter_map(|name| self.find("".as_ref(), name));
                Some((source.display(), found.into_iter().find(is_foreign)?))
            })
        };
        let raw = |source: &Path| self.needs_in(source, &fs::read(source).unwrap_or_default());
        match first_foreign(&raw).and_then(|_| first_foreign(&|source| self.needs(source))) {
            Some((source, module)) => bail!(
                "{source} uses {}, which gfortran wrote and Flang cannot read: if it is left from an earlier build, \
                 delete it and its object; if it is a library's, rebuild that library with typeart-flang or Flang",
                module.display()
            ),
            None => Ok(()),
        }
    }
}

#[test]
fn statements_name_the_modules() {
    let mut needs = Needs::default();
    let text =
        "MODULE grid ! use no\nUse, non_intrinsic :: a, ONLY: x => y; use b\nuse, intrinsic :: iso_c_binding
        use = c\nmodule procedure p\nprint *, 'a; use d'\nsubmodule (e:f) g\nend module grid";
    needs.read(text.as_bytes(), &|_| None);
    assert_eq!(Vec::from_iter(needs.used), ["a.mod", "b.mod", "e.mod"]);
    assert_eq!(Vec::from_iter(needs.defined), ["grid.mod"]);
}
