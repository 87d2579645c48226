//! Every option, declared once. A row's name gives the flag `--typeart-NAME` and the variable
//! `TYPEART_NAME`; its doc comment is the help text and the row in docs/options.md.

use crate::Allocator;
use crate::value::{DeviceCompiler, DeviceMode, Emit, Value, Verbosity};
use std::path::PathBuf;

/// Which part reads an option.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    Driver,
    /// The pass, when it tracks the heap.
    Heap,
    /// The pass, when it tracks locals and globals.
    Stack,
    Pass,
    Run,
    Everywhere,
    /// Accepted so that settings made for TypeART keep working, and read by nothing.
    Needless,
}

/// How an option's value is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// On or off: `NAME`, `no-NAME` or `NAME=VALUE`.
    Switch,
    /// One value, with its placeholder for the help text.
    Single(&'static str),
    /// Values add up, and `;` separates several in one variable.
    Repeated(&'static str),
}

#[derive(Debug)]
pub struct Spec {
    pub name: &'static str,
    pub scope: Scope,
    pub form: Form,
    /// As a user would write it. Empty if there is none.
    pub default: &'static str,
    pub help: &'static str,
    pub(crate) store: fn(&mut Options, &std::ffi::OsStr) -> Result<(), String>,
}

impl Spec {
    pub fn variable(&self) -> String {
        format!("TYPEART_{}", self.name.to_ascii_uppercase().replace('-', "_"))
    }
}

macro_rules! options {
    ($($(#[doc = $doc:literal])+ $scope:ident $name:literal $field:ident: $ty:ty $(as $syntax:ty)? = $default:literal;)*) => {
        #[derive(Clone, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub struct Options { $($(#[doc = $doc])+ pub $field: $ty,)* }

        impl Options {
            /// Every field at its type's zero, before the table's defaults are read.
            pub(crate) fn blank() -> Self {
                Self { $($field: Default::default(),)* }
            }
        }

        pub static TABLE: &[Spec] = &[$(Spec {
            name: $name,
            scope: Scope::$scope,
            form: <options!(@syntax $ty $(, $syntax)?) as Value<$ty>>::FORM,
            default: $default,
            help: concat!($($doc),+).trim_ascii(),
            store: |options, text| <options!(@syntax $ty $(, $syntax)?)>::store(&mut options.$field, text),
        },)*];
    };
    (@syntax $ty:ty) => { $ty };
    (@syntax $ty:ty, $syntax:ty) => { $syntax };
}

options! {
    /// When off, a wrapper runs the plain compiler.
    Driver "wrapper" wrapper: bool = "on";
    /// The Clang to run, by name or path. The C++ wrappers use it too.
    Driver "compiler" compiler: Option<PathBuf> = "";
    /// The MPI wrapper for C that `typeart-mpicc` drives, in place of `mpicc`.
    Driver "mpicc" mpicc: Option<PathBuf> = "";
    /// The MPI wrapper for C++ that `typeart-mpicxx` and `typeart-mpic++` drive, in place of `mpicxx`.
    Driver "mpicxx" mpicxx: Option<PathBuf> = "";
    /// The Flang 22 that `typeart-flang` runs, by name or path.
    Driver "flang" flang: Option<PathBuf> = "";
    /// The MPI wrapper for Fortran that `typeart-mpifort` drives, in place of `mpif90`.
    Driver "mpifort" mpifort: Option<PathBuf> = "";
    /// `mlir` prints the instrumented module of each `.mlir` input, and compiles nothing.
    Driver "emit" emit: Option<Emit> = "";
    /// The nvcc that `typeart-nvcc` drives, by name or path.
    Driver "nvcc" nvcc: Option<PathBuf> = "";
    /// What makes the device code under `typeart-nvcc`: `nvcc`, `clang`, or with `auto` Clang only for kernels that ask for types.
    Driver "device-compiler" device_compiler: DeviceCompiler = "auto";
    /// When nvcc fails with Clang as its host compiler, run the command again without instrumentation.
    Driver "fallback" fallback: bool = "on";
    /// Print the commands that would run, and compile nothing.
    Driver "plan" plan: bool = "off";

    /// Track heap blocks.
    Heap "heap" heap: bool = "on";
    /// Treat a function as an allocator, and another as its free. Arguments count from 1.
    Heap "allocator" allocator: Vec<Allocator> = "";
    /// Track the allocations of GPU APIs, and check their launches and copies.
    Heap "gpu" gpu: bool = "on";
    /// Track locals whose address escapes.
    Stack "stack" stack: bool = "on";
    /// Track globals, statics and thread-locals. Follows `stack` unless it is set.
    Stack "global" global: bool = "on";
    /// Leave out the locals and globals that provably cannot reach a function that `filter-glob` names.
    Stack "filter" filter: bool = "off";
    /// The functions that `filter` keeps memory for.
    Stack "filter-glob" filter_glob: String = "*MPI_*";
    /// `none` turns `filter` off. Any other value selects the one filter that there is.
    Stack "filter-implementation" filter_implementation: String = "std";
    /// Leave out locals that are not arrays.
    Stack "analysis-filter-non-array-alloca" analysis_filter_non_array_alloca: bool = "off";
    /// Leave out locals that are pointers.
    Stack "analysis-filter-pointer-alloca" analysis_filter_pointer_alloca: bool = "off";
    /// A file that declares more functions to check, or allocators.
    Pass "api" api: Vec<PathBuf> = "";
    /// What is done with device code: `describe` its kernels, or also `track` memory for those that ask.
    Pass "device" device: DeviceMode = "describe";
    /// Write the LLVM IR before and after instrumenting to `.ll` files.
    Pass "wrapper-emit-ir" wrapper_emit_ir: bool = "off";

    /// Check the buffers of API calls. Turn it off under a tool that checks them itself, such as MUST.
    Run "check" check: bool = "on";
    /// Report doubtful uses as errors too.
    Run "strict" strict: bool = "off";
    /// End the program at the first error.
    Run "halt-on-error" halt_on_error: bool = "off";
    /// The status of a program that had an error and would have exited with 0.
    Run "exit-code" exit_code: u8 = "66";
    /// A file that lists the reports to leave out.
    Run "suppressions" suppressions: Option<PathBuf> = "";
    /// Also write the reports as JSON Lines, one file for each process.
    Run "report" report: Option<PathBuf> = "";
    /// Set by `typeart run`: a folder that takes the reports. One that reaches it is not printed and leaves the status alone.
    Run "collect" collect: Option<PathBuf> = "";

    /// Print counts: of the sites when compiling, and of the checked buffers and the reports when a program ends.
    Everywhere "stats" stats: bool = "off";
    /// Trace what typeart does on standard error. A level such as `debug` means on.
    Everywhere "log" log: bool as Verbosity = "off";

    /// Types are stored in the objects. `typeart inspect --yaml` writes them as a file.
    Needless "types" types: Option<PathBuf> = "";
    /// Types always come from the source.
    Needless "typegen" typegen: String = "dimeta";
    /// A local is always tracked for just its lifetime.
    Needless "stack-lifetime" stack_lifetime: bool = "on";
    /// The filter makes no guess from argument types.
    Needless "filter-glob-deep" filter_glob_deep: String = "MPI_*";
    /// The filter reads no call graph.
    Needless "filter-cg-file" filter_cg_file: Option<PathBuf> = "";
    /// A global costs nothing while the program runs, so none is left out on a guess.
    Needless "analysis-filter-global" analysis_filter_global: bool = "on";
    /// A local that only holds a heap pointer does not escape, so it is not tracked anyway.
    Needless "analysis-filter-heap-alloca" analysis_filter_heap_alloca: bool = "on";
}
