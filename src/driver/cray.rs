//! Cray's `cc`, `CC` and `ftn`, which add the flags of the loaded modules: MPI, LibSci, HDF5 and others. No variable
//! gives them another compiler, so they are asked for those flags, and Clang or Flang runs in their place.

use crate::driver::clang::without_unused_warnings;
use crate::driver::command_line::{CommandLine, Linkage};
use crate::driver::job::{self, Job};
use crate::driver::kind::Language;
use crate::driver::{gcc_flags, response_file};
use anyhow::{Result, ensure};
use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// For C, C++ and Fortran.
pub const WRAPPERS: [&str; 3] = ["cc", "CC", "ftn"];
/// The wrappers take these themselves, and some choose among the libraries. Written as [`gcc_flags::matches`] reads them.
const OWN_FLAGS: &str = "-dynamic -craype-* -craympich-* --cray-* -target-cpu -target-accel -target-network
    -add-rpath* -add-runpath -no-add-rpath* -no-add-runpath";

pub struct Cray {
    program: PathBuf,
    compile_flags: String,
}

impl Cray {
    /// `None` for any other program, such as the system's `cc`, which refuses the question.
    pub fn ask(program: &Path) -> Option<Self> {
        let name = program.file_name().filter(|name| WRAPPERS.iter().any(|wrapper| name == wrapper));
        let compile_flags = name.and_then(|_| job::answer(program, "--cray-print-opts=cflags"))?;
        Some(Self { program: program.into(), compile_flags })
    }

    /// The wrapper itself, if the command only asks it for its flags.
    pub fn answerer(&self, line: &CommandLine) -> Option<PathBuf> {
        line.value_of("--cray-print-opts").map(|_| self.program.clone())
    }

    /// The command with what the wrapper would add to it, and without the wrapper's own flags.
    pub fn complete(self, mut line: CommandLine, language: Language) -> Result<CommandLine> {
        let (has_source, linkage) = (line.has_source && line.has_work(), line.linkage());
        line.arguments.clone_from(&line.words);
        let words = line.without_double_dash().into_iter();
        let (mut own, mut words): (Vec<_>, Vec<_>) =
            words.partition(|word| gcc_flags::matches(OWN_FLAGS, word));
        let mut added = Vec::new();
        if has_source {
            added.extend(response_file::words(self.compile_flags.clone().into_bytes()));
        }
        if let Some(linkage) = linkage {
            let is_chosen = own.iter().chain(&words).any(|word| word == "-dynamic" || word == "-shared");
            if !is_chosen && env::var_os("CRAYPE_LINK_TYPE").is_some_and(|kind| kind == "static") {
                added.push("-static".into());
            }
            own.extend((linkage == Linkage::Static).then(|| "-static".into()));
            added.extend(self.libraries(own)?);
        }
        words.extend(if language == Language::Fortran { added } else { without_unused_warnings(added) });
        CommandLine::read(words, |_| None)
    }

    fn libraries(&self, mut flags: Vec<OsString>) -> Result<impl Iterator<Item = OsString> + use<>> {
        flags.push("--cray-print-opts=libs".into());
        let output = Job::new(self.program.clone(), flags).ask()?;
        let problem = String::from_utf8_lossy(&output.stderr);
        ensure!(
            output.status.success(),
            "{} does not tell its libraries: {}",
            self.program.display(),
            problem.trim()
        );
        Ok(response_file::words(output.stdout))
    }
}
