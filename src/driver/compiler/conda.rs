//! What conda's compilers need to link a site's libraries, such as its MPI.
//!
//! They build against a C library of their own, which is older than the system's, and search none of the system's folders. A
//! program runs with the system's all the same. So it is still built against conda's, as by the plain compiler, and what the
//! site's libraries need is left to the loader.

use crate::driver::command_line::{CommandLine, Linkage};
use crate::driver::kind::Language;
use crate::driver::word::joined;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

const SYSROOT: &str = "x86_64-conda-linux-gnu/sysroot";
const SYSTEM_FOLDERS: [&str; 2] = ["/usr/lib/x86_64-linux-gnu", "/usr/lib64"];

/// These go before the user's. There are none for another compiler, or with a sysroot of the user's.
pub fn link_flags(compiler: &Path, language: Language, line: &CommandLine) -> Vec<OsString> {
    let prefix = || Some(compiler.canonicalize().ok()?.ancestors().nth(2)?.to_owned());
    let is_wanted =
        line.has_work() && line.linkage() == Some(Linkage::Dynamic) && line.value_of("--sysroot").is_none();
    let Some(prefix) = is_wanted.then(prefix).flatten().filter(|it| it.join(SYSROOT).is_dir()) else {
        return Vec::new();
    };
    let (lib, libc) = (prefix.join("lib"), ["usr/lib64", "lib64"].map(|it| prefix.join(SYSROOT).join(it)));
    // MPICH's `-L/usr/lib/x86_64-linux-gnu` would lead to the system's C library.
    let mut flags: Vec<_> = libc.iter().map(|folder| joined("-L", folder)).collect();
    let indirect = [lib.clone()].into_iter().chain(libc).chain(SYSTEM_FOLDERS.map(PathBuf::from));
    let indirect = indirect.map(|folder| joined("-rpath-link=", folder));
    // Conda's C++ library is newer than the system's, and its older Clangs give a program no path to it.
    let run_path = (language == Language::Cxx).then(|| joined("-rpath=", lib));
    let for_linker = indirect.chain(run_path).chain(["--allow-shlib-undefined".into()]);
    flags.extend(for_linker.flat_map(|flag| ["-Xlinker".into(), flag]));
    flags
}
