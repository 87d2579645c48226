//! What Clang must keep of the host compiler that it replaces: its C++ library, its sysroot, and the flags that it adds by itself.

use crate::driver::job::Job;
use crate::driver::word::joined;
use crate::driver::{compiler_names, job, response_file, search};
use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

/// `typeart-nvcc` hands the two lists of flags to the host compiles in these.
const VARIABLES: [&str; 2] = ["__TYPEART_HOST_COMPILE_FLAGS", "__TYPEART_HOST_LINK_FLAGS"];
/// These add no flags, so they are not asked for any.
const BARE_COMPILERS: &[&str] = &["gcc", "g++", "c++", "clang", "clang++"];

#[derive(Default)]
pub struct Replaced {
    pub compile_flags: Vec<OsString>,
    pub link_flags: Vec<OsString>,
}

impl Replaced {
    /// `named` is the value of `-ccbin`, which is a program or a folder.
    pub fn ask(named: Option<&OsStr>) -> Self {
        let named = Path::new(named.unwrap_or("gcc".as_ref()));
        let program = if named.is_dir() { named.join("gcc") } else { named.into() };
        let mut replaced = Self::default();
        let Some(program) = search::programs(program).next() else { return replaced };
        let libgcc = job::answer(&program, "-print-libgcc-file-name").unwrap_or_default();
        let folder =
            Path::new(libgcc.trim_end()).parent().filter(|folder| folder.join("crtbegin.o").is_file());
        replaced.compile_flags.extend(folder.map(|folder| joined("--gcc-install-dir=", folder)));
        replaced.adopt_specs(&program);
        // An MPI wrapper that we know is not replaced, but runs over Clang.
        if !compiler_names::is_program(program.as_ref(), BARE_COMPILERS)
            && !compiler_names::is_mpi_wrapper(program.as_ref())
        {
            let cray = |part| job::answer(&program, &format!("--cray-print-opts={part}"));
            let shown = cray("cflags").and_then(|flags| Some(flags + " " + &cray("libs")?));
            replaced.adopt(shown.or_else(|| job::answer(&program, "-show")).unwrap_or_default());
        }
        replaced
    }

    /// Takes the sysroot and the run paths from the link that the compiler would run. The GCCs of conda and Spack find
    /// their own libraries so.
    fn adopt_specs(&mut self, program: &Path) {
        let Ok(shown) = Job::new(program.into(), vec!["-###".into(), "-lm".into()]).ask() else { return };
        let link = shown.stderr.split(|&byte| byte == b'\n').rfind(|line| line.starts_with(b" "));
        let mut words = response_file::words(link.unwrap_or_default().to_vec());
        while let Some(word) = words.next() {
            let value = |start: &str| word.as_bytes().strip_prefix(start.as_bytes()).map(OsStr::from_bytes);
            if value("--sysroot=").is_some_and(|root| !root.is_empty() && root != "/") {
                self.compile_flags.push(word);
                // Our runtime may need a newer C library than the sysroot's, and gets the system's when it runs.
                self.link_flags.push("-Wl,--allow-shlib-undefined".into());
            } else if let Some(path) =
                if word == "-rpath" { words.next() } else { value("-rpath=").map(Into::into) }
            {
                self.link_flags.extend(["-Xlinker".into(), joined("-rpath=", path)]);
            }
        }
    }

    /// Takes the paths, macros and libraries among the flags that a wrapper shows. Clang may not know the others.
    fn adopt(&mut self, shown: String) {
        let mut words = response_file::words(shown.into_bytes());
        while let Some(word) = words.next() {
            let text = word.to_string_lossy();
            let starts = |starts: &[&str]| starts.iter().any(|start| text.starts_with(start));
            let is_library = text.starts_with('/') && (text.ends_with(".a") || text.ends_with(".so"));
            let list = match () {
                () if starts(&["-I", "-D", "-isystem", "-pthread"]) => &mut self.compile_flags,
                () if starts(&["-L", "-l", "-Wl,", "-Xlinker"]) || is_library => &mut self.link_flags,
                () => continue,
            };
            let has_value = ["-I", "-D", "-isystem", "-L", "-l", "-Xlinker"].contains(&&*text);
            list.push(word);
            list.extend(has_value.then(|| words.next()).flatten());
        }
    }

    pub fn variables(&self) -> impl Iterator<Item = (String, OsString)> {
        let lists = [&self.compile_flags, &self.link_flags].map(|list| list.join("\n".as_ref()));
        VARIABLES.map(String::from).into_iter().zip(lists)
    }

    /// `None` unless this process runs under `typeart-nvcc`.
    pub fn inherited() -> Option<Self> {
        let [compile_flags, link_flags] = VARIABLES.map(|name| {
            let list = env::var_os(name)?;
            let words = list.as_bytes().split(|&byte| byte == b'\n').filter(|word| !word.is_empty());
            Some(words.map(|word| OsStr::from_bytes(word).into()).collect())
        });
        Some(Self { compile_flags: compile_flags?, link_flags: link_flags? })
    }
}
