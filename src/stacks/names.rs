//! Functions' names as the source has them, and which code is not the user's.

use typeart_layout::finding::Location;

const SYSTEM_LIBRARY_FOLDERS: &[&str] = &["/lib/", "/lib64/", "/usr/lib/", "/usr/lib64/"];
/// Clusters have these in folders of their own. Each is followed by `.so` or `_`.
const LIBRARIES: &[&str] = &[
    "libc",
    "libpthread",
    "libstdc++",
    "libc++",
    "libc++abi",
    "libgcc",
    "libomp",
    "libiomp5",
    "libgomp",
    "libtbb",
    "libflang",
    "libmpi",
    "libmpich",
    "libmpifort",
    "libmpicxx",
    "libopen-pal",
    "libboost",
    "libkokkoscore",
    "libcuda",
    "libcudart",
    "libamdhip64",
    "libOpenCL",
];
const SYSTEM_HEADER_FOLDERS: &[&str] = &["/usr/include/", "/usr/local/include/", "/usr/lib/"];
/// Parts of paths. With line tables alone an inlined function has no scope, so only its file tells.
const LIBRARY_PATHS: &[&str] = &[
    "/include/c++/",
    "/lib/clang/",
    "/include/boost/",
    "/boost/mpi/",
    "/boost/archive/",
    "/boost/serialization/",
    "/include/thrust/",
    "/thrust/detail/",
    "/thrust/system/",
    "/include/cub/",
    "/include/cccl/",
    "/include/cuda/std/",
    "/cuda_runtime.h",
    "/include/hip/",
    "/CL/opencl.hpp",
    "/CL/cl2.hpp",
    "/CL/cl.hpp",
    "/ompi/mpi/cxx/",
    "/mpicxx.h",
    "/include/typeart/",
];
const LIBRARY_SCOPES: &[&str] =
    &["std::", "boost::", "thrust::", "cub::", "cuda::std::", "Kokkos::", "MPI::"];
/// In a static link without debug information, only its name tells a library's function from the user's.
const LIBRARY_PREFIXES: &[&str] = &["__", "_dl_", "_Fortran", "PMPI_", "MPIR_", "MPID", "ompi_", "GOMP_"];
const LIBRARY_FUNCTIONS: &[&str] =
    &["_start", "start_thread", "clone", "clone3", "call_init", "exit", "execute_native_thread_routine"];
/// In the name of the host function that Clang makes to launch a kernel.
const KERNEL_STUB: &str = "__device_stub__";

pub fn is_system_library(path: &[u8]) -> bool {
    let path = String::from_utf8_lossy(path);
    let name = path.rsplit('/').next().unwrap_or_default();
    let is = |library: &&str| {
        name.strip_prefix(library).is_some_and(|it| it.starts_with(".so") || it.starts_with('_'))
    };
    SYSTEM_LIBRARY_FOLDERS.iter().any(|folder| path.starts_with(folder)) || LIBRARIES.iter().any(is)
}

/// Whether a system's library is one of MPI's bindings, which only pass a call on.
pub fn is_mpi_binding(name: &str) -> bool {
    name.starts_with("libmpi")
}

pub fn is_openmp_library(name: &str) -> bool {
    ["libomp.", "libiomp5.", "libgomp."].iter().any(|it| name.starts_with(it))
}

pub fn is_in_library(at: &Location) -> bool {
    let path = at.path();
    // gfortran's names for the procedures of modules start as reserved ones do.
    let has_prefix = |prefix: &&str| at.function.starts_with(prefix) && !at.function.contains("_MOD_");
    SYSTEM_HEADER_FOLDERS.iter().any(|folder| path.starts_with(folder))
        || LIBRARY_PATHS.iter().any(|part| format!("/{path}").contains(part))
        || path.rsplit('/').next().is_some_and(|name| name.starts_with("Kokkos_"))
        || LIBRARY_SCOPES.iter().any(has_prefix)
        || is_kernel_stub(at)
        || (at.line == 0
            && (LIBRARY_PREFIXES.iter().any(has_prefix) || LIBRARY_FUNCTIONS.contains(&&*at.function)))
}

pub fn is_kernel_stub(at: &Location) -> bool {
    at.function.contains(KERNEL_STUB)
}

pub fn is_mangled(symbol: &str) -> bool {
    symbol.starts_with("_Z") || symbol.starts_with("_Q")
}

/// `$_1` and `{lambda(int)#2}` count the lambdas before them, so any edit above could change a finding's fingerprint.
fn without_lambda_numbers(name: &str) -> String {
    let renamed = name.replace("$_", "lambda#");
    let mut parts = renamed.split('#');
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |all, part| all + part.trim_start_matches(|c: char| c.is_ascii_digit()))
}

/// With its scope and without its parameters, as a site names its function.
pub fn demangle(symbol: &str) -> String {
    // A compiler marks the parts and copies that it makes: `solve.cold`, `solve.omp_outlined`.
    let symbol = symbol.split('.').next().unwrap_or_default();
    let cpp = || {
        let options = cpp_demangle::DemangleOptions::new().no_return_type().no_params();
        let name = cpp_demangle::Symbol::new(symbol).ok()?.demangle_with_options(&options).ok()?;
        Some(without_lambda_numbers(&name.replace("(anonymous namespace)::", "").replace("[abi:cxx11]", "")))
    };
    match symbol {
        "_QQmain" => Some("main".into()),
        // Flang's names are in lower case, with a capital before each scope. P is that of a procedure.
        _ if symbol.starts_with("_Q") => symbol.rsplit_once('P').map(|(_, name)| name.into()),
        _ if symbol.starts_with("_Z") => cpp(),
        _ => None,
    }
    .unwrap_or_else(|| symbol.into())
}

/// Without scopes and template arguments, which the demangler and the compiler spell differently.
pub fn bare(name: &str) -> String {
    if let Some((_, operator)) = name.rsplit_once("operator").filter(|(_, rest)| !rest.contains("::")) {
        return format!("operator{}", operator.split('<').next().unwrap_or_default().trim_end());
    }
    let mut depth = 0usize;
    let is_outside = |&c: &char| {
        depth = if c == '<' { depth + 1 } else { depth.saturating_sub((c == '>').into()) };
        depth == 0 && c != '>'
    };
    name.chars().filter(is_outside).collect::<String>().rsplit("::").next().unwrap_or_default().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn symbols_read_as_the_source_has_them() {
        for (symbol, name, without_scope) in [
            ("solve.omp_outlined.3", "solve", "solve"),
            ("f", "f", "f"),
            ("_ZN4mesh12_GLOBAL__N_14Grid4swapEPdi.cold", "mesh::Grid::swap", "swap"),
            ("_Z3sumISt4pairIidEEvRT_", "sum<std::pair<int, double> >", "sum"),
            ("_ZN4GridlsEi", "Grid::operator<<", "operator"),
            ("_ZZ4mainENK3$_1clEv", "main::lambda::operator() const", "operator() const"),
            ("_ZZ1fvENKUlvE0_clEv", "f()::{lambda()}::operator() const", "operator() const"),
            ("_QMhaloFswapPpack", "pack", "pack"),
            ("_QQmain", "main", "main"),
            ("_Zbroken", "_Zbroken", "_Zbroken"),
        ] {
            assert_eq!((&*demangle(symbol), &*bare(name)), (name, without_scope));
        }
    }

    #[test]
    fn libraries_are_told_from_code_with_a_similar_name() {
        let is = |file: &str, function: &str| {
            is_in_library(&Location {
                file: file.into(),
                function: function.into(),
                line: 1,
                ..Location::default()
            })
        };
        assert!(is("/usr/bin/../include/boost/mpi.hpp", "send") && is("Kokkos_View.hpp", "f"));
        assert!(is("", "thrust::copy") && !is("a.c", "__pack"));
        assert!(!is("/home/Kokkos_course/boost/main.cpp", "boost_flux") && !is("usr/include/a.h", "clone"));
        assert!(
            is_system_library(b"/opt/mpi/lib/libmpi_usempif08.so.40") && is_system_library(b"/lib/libz.so")
        );
        assert!(!is_system_library(b"/opt/app/libcomm.so") && !is_system_library(b""));
    }
}
