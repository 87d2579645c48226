//! The flags that instrument a compile and link the runtime.

use crate::driver::install::{BUILD_ID, Install, RUNTIME};
use std::ffi::{OsStr, OsString};
use typeart_layout::abi::WRAPPED;
use typeart_options::Options;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Linkage {
    Dynamic,
    Static,
}

pub fn joined(flag: &str, value: impl AsRef<OsStr>) -> OsString {
    [flag.as_ref(), value.as_ref()].join(OsStr::new(""))
}

/// Last in the search, so that no header of the user's is hidden by one of ours.
pub fn include_flags(install: &Install) -> Vec<OsString> {
    vec!["-idirafter".into(), install.include().into()]
}

pub fn compile_flags(install: &Install, options: &Options) -> Vec<OsString> {
    vec![
        joined("-fplugin=", install.frontend()),
        joined("-fpass-plugin=", install.pass()),
        cache_key(options),
    ]
}

/// An argument for a plugin that does not exist, which Clang ignores. A cache between us and Clang hashes
/// neither the pass nor its variables, so this tells it when either has changed.
fn cache_key(options: &Options) -> OsString {
    let Options { heap, gpu, stack, global, filter, filter_glob, allocator, device, .. } = options;
    let locals = (options.analysis_filter_non_array_alloca, options.analysis_filter_pointer_alloca);
    let facts =
        format!("{:?}", (BUILD_ID, heap, gpu, stack, global, filter, filter_glob, allocator, locals, device));
    format!("-fplugin-arg-typeart_key-{:016x}", xxhash_rust::xxh3::xxh3_64(facts.as_bytes())).into()
}

/// `-Wl,` would split a path at its commas.
pub fn run_path(path: OsString) -> [OsString; 4] {
    ["-Xlinker".into(), "-rpath".into(), "-Xlinker".into(), path]
}

/// The checks refer to `PMPI_` functions weakly, which takes nothing from an archive. So this asks for their
/// `MPI_` aliases, which is no error if a library lacks them.
pub fn mpi_functions() -> OsString {
    let aliases = typeart_layout::mpi::SYMBOLS.iter().filter_map(|name| name.strip_prefix('P'));
    aliases.fold("-Wl".to_owned(), |flag, name| flag + ",-u," + name).into()
}

/// The flags that go before the user's, and those that go after.
///
/// The shared runtime is named with `-L` and `-l` because CMake and libtool copy just those from the output of
/// `-v`, for links that they run with another compiler.
pub fn link_flags(install: &Install, linkage: Linkage) -> (Vec<OsString>, Vec<OsString>) {
    let mut search = vec![joined("-L", install.private_lib())];
    let libraries = match linkage {
        Linkage::Dynamic => {
            search.extend(run_path(install.private_lib().into()));
            // A program that only frees must load the runtime too, whatever state the user's flags leave.
            ["-Wl,--push-state,--no-as-needed,-Bdynamic", &format!("-l{RUNTIME}"), "-Wl,--pop-state"]
                .map(Into::into)
                .into()
        }
        Linkage::Static => {
            // The C library comes after the runtime and refers to it, so both ends are asked for in advance.
            let wraps =
                WRAPPED.iter().map(|name| format!("-Wl,--wrap={name},-u,{name},-u,__wrap_{name}").into());
            wraps.chain(["-Xlinker".into(), install.static_runtime().into()]).collect()
        }
    };
    (search, libraries)
}
