//! The flags that instrument a compile and link the runtime.

use crate::driver::command_line::Linkage;
use crate::driver::install::{BUILD_ID, Install, RUNTIME};
use crate::driver::word::joined;
use std::ffi::OsString;
use typeart_layout::abi::{WRAPPED, WRAPPED_IF_LINKED};
use typeart_options::Options;

/// Before glibc 2.34 these are libraries of their own, and since then empty.
const STATIC_NEEDS: [&str; 2] = ["-lpthread", "-ldl"];

/// Puts our headers last in the search, so that they hide none of the user's.
pub fn include_flags(install: &Install) -> Vec<OsString> {
    vec!["-idirafter".into(), install.include().into()]
}

pub fn compile_flags(install: &Install, version: u32, options: &Options) -> Vec<OsString> {
    vec![
        joined("-fplugin=", install.frontend(version)),
        joined("-fpass-plugin=", install.pass(version)),
        cache_key(options),
    ]
}

/// An argument for a plugin that does not exist, which Clang ignores. A ccache between us and Clang hashes
/// neither the pass nor the `TYPEART_*` variables, so this makes it miss when either has changed.
fn cache_key(options: &Options) -> OsString {
    let Options { heap, gpu, stack, global, filter, filter_glob, allocator, device, .. } = options;
    let locals = (options.analysis_filter_non_array_alloca, options.analysis_filter_pointer_alloca);
    let api = crate::driver::declarations::hash(options);
    let facts = format!(
        "{:?}",
        (BUILD_ID, heap, gpu, stack, global, filter, filter_glob, allocator, locals, device, api)
    );
    format!("-fplugin-arg-typeart_key-{:016x}", xxhash_rust::xxh3::xxh3_64(facts.as_bytes())).into()
}

/// Adds a run path. It uses `-Xlinker`, since `-Wl,` would split a path at its commas.
pub fn run_path(path: OsString) -> [OsString; 4] {
    ["-Xlinker".into(), "-rpath".into(), "-Xlinker".into(), path]
}

/// Makes the linker take the `PMPI_` functions that the checks call from a static MPI library. Our references
/// to them are weak, and so pull no member out of an archive. `-u` names their `MPI_` aliases, and is no
/// error if a library lacks one.
pub fn mpi_functions() -> OsString {
    let aliases = typeart_layout::mpi::SYMBOLS.iter().filter_map(|name| name.strip_prefix('P'));
    aliases.fold("-Wl".to_owned(), |flag, name| flag + ",-u," + name).into()
}

/// The flags that go before the user's, and those that go after.
///
/// The shared runtime is named with `-L` and `-l` because CMake and libtool copy just those from the output
/// of `-v`, for links that they run with another compiler.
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
            // libc.a comes after the runtime's archive, and each needs symbols of the other. The linker reads
            // an archive once, so `-u` asks for both `free` and `__wrap_free` in advance.
            let wraps =
                WRAPPED.iter().map(|name| format!("-Wl,--wrap={name},-u,{name},-u,__wrap_{name}").into());
            let optional = WRAPPED_IF_LINKED.iter().map(|name| format!("-Wl,--wrap={name}").into());
            let runtime = ["-Xlinker".into(), install.static_runtime().into()];
            wraps.chain(optional).chain(runtime).chain(STATIC_NEEDS.map(Into::into)).collect()
        }
    };
    (search, libraries)
}
