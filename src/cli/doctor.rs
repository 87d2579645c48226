//! `typeart doctor`: what is there, and what each missing piece needs.

use crate::driver::compiler::{BUILT, Wanted};
use crate::driver::gpu::cuda;
use crate::driver::gpu::rocm::{MISSING_ROCM, Rocm};
use crate::driver::install::{self, CXX_NAMES, Install, Payload};
use crate::driver::job::{self, Job};
use crate::driver::settings::variable_warnings;
use crate::driver::word::joined;
use crate::driver::{Language, mpi};
use anyhow::{Context, Result, ensure};
use std::collections::HashSet;
use std::convert::identity;
use std::ffi::OsString;
use std::io::Write;
use std::path::Path;
use std::process::ExitCode;
use std::{env, fs};
use typeart_options::Options;

/// Exits with 0 only if the runtime knows its block. It is both C and C++.
const PROBE: &str = r"#include <RuntimeInterface.h>
#include <stdlib.h>
int main(void) {
  double* block = (double*)malloc(3 * sizeof(double));
  typeart_type_info info;
  int found = typeart_get_type(block, &info) == TYPEART_OK;
  free(block);
  return !(found && info.type_id == TYPEART_FLOAT_64 && info.count == 3);
}
";

/// The same with a block from MLIR.
const MLIR_BLOCK: &str = "func.func @block() -> index {
  %block = memref.alloc() : memref<3xf64>
  %address = memref.extract_aligned_pointer_as_index %block : memref<3xf64> -> index
  return %address : index
}
";
const MLIR_PROBE: &str = r"#include <RuntimeInterface.h>
void* block(void);
int main(void) {
  typeart_type_info info;
  return typeart_get_type(block(), &info) != TYPEART_OK || info.type_id != TYPEART_FLOAT_64;
}
";

/// The same in Fortran. `info` is a `typeart_type_info`, and 24 is `TYPEART_FLOAT_64`.
const FORTRAN_PROBE: &str = "use iso_c_binding
interface
  integer(c_int) function typeart_get_type(address, info) bind(c)
    import
    real(c_double) :: address(*)
    integer(c_int) :: info(12)
  end function
end interface
real(c_double), allocatable :: block(:)
integer(c_int) :: info(12)
allocate(block(3))
if (typeart_get_type(block, info) /= 0) error stop
if (info(3) /= 24 .or. info(5) /= 3) error stop
end
";

/// A file's name and text.
type Source = (&'static str, &'static str);

/// What is tried with each Clang: a name, the wrapper, its flags, and a file.
const USES: &[(&str, &str, &[&str], Source)] = &[
    ("C", "typeart-clang", &[], ("probe.c", PROBE)),
    ("C++", "typeart-clangxx", &["-include", "iostream"], ("probe.cpp", PROBE)),
    ("MPI", "typeart-mpicc", &["-include", "mpi.h", "-Wl,-u,MPI_Init"], ("probe.c", PROBE)),
    ("OpenMP", "typeart-clang", &["-fopenmp", "-include", "omp.h"], ("probe.c", PROBE)),
];

/// Fails only if the C wrapper cannot work: a user may well need nothing else.
pub fn run(payload: Payload, out: &mut impl Write) -> Result<ExitCode> {
    let (options, errors) = Options::from_env_lenient(|name| env::var_os(name));
    let compiler =
        |language| Wanted::of(language).find(&options).map(|it| describe(&it.program, "--version"));
    let trial = |wrapper, sources: &[_]| trial(wrapper, Vec::new(), sources);
    let mpi = |language| mpi::find(language, &options).map(|wrapper| describe_mpi(&wrapper));
    let files = Install::unpack(payload).map(|install| install.prefix.display().to_string());
    let rows = [
        ("files", true, files),
        ("Clang", true, compiler(Language::C)),
        ("C", true, trial("typeart-clang", &[("probe.c", PROBE)])),
        ("C++", false, cxx_names().and_then(|()| trial("typeart-clang++", &[("probe.cpp", PROBE)]))),
        ("MPI for C", false, mpi(Language::C)),
        ("MPI for C++", false, mpi(Language::Cxx)),
        ("Flang", false, compiler(Language::Fortran)),
        ("Fortran", false, trial("typeart-flang", &[("probe.f90", FORTRAN_PROBE)])),
        ("MPI Fortran", false, mpi(Language::Fortran)),
        ("MLIR", false, trial("typeart-clang", &[("block.mlir", MLIR_BLOCK), ("probe.c", MLIR_PROBE)])),
        ("CUDA", false, cuda::nvcc(&options).map(|nvcc| nvcc.display().to_string())),
        (
            "HIP",
            false,
            Rocm::find(&Default::default()).map(|rocm| rocm.root.display().to_string()).context(MISSING_ROCM),
        ),
        ("PATH", false, on_path()),
    ];

    let mut status = ExitCode::SUCCESS;
    writeln!(out, "typeart {} (build {})", env!("CARGO_PKG_VERSION"), install::BUILD_ID)?;
    for (name, is_required, result) in rows {
        match result {
            Ok(found) => writeln!(out, "ok       {name:12} {found}")?,
            Err(error) if is_required => {
                status = ExitCode::FAILURE;
                writeln!(out, "error    {name:12} {error:#}")?;
            }
            Err(error) => writeln!(out, "missing  {name:12} {error:#}")?,
        }
    }
    let is_off = (!options.wrapper).then(|| "the option 'wrapper' is off, so nothing is instrumented".into());
    for problem in errors.iter().map(ToString::to_string).chain(variable_warnings()).chain(is_off) {
        writeln!(out, "warning  {:12} {problem}", "options")?;
    }
    list_clangs(&options, out)?;
    Ok(status)
}

/// Each Clang that the wrappers could take, and what it builds.
fn list_clangs(options: &Options, out: &mut impl Write) -> Result<()> {
    let mut built = BUILT.to_vec();
    built.sort();
    writeln!(
        out,
        "\nThere are plugins for Clang {}.",
        Vec::from_iter(built.iter().map(u32::to_string)).join(", ")
    )?;
    let (wanted, mut seen) = (Wanted::of(Language::C), HashSet::new());
    let chosen = options.compiler.iter().flat_map(which::which);
    for program in chosen.chain(wanted.candidates()).filter(|it| seen.insert(it.canonicalize().ok())) {
        let clang = match wanted.examine(program, true) {
            Ok(clang) => clang,
            Err(why) => {
                writeln!(out, "unusable {:12} {why}", "Clang")?;
                continue;
            }
        };
        let outcomes = USES.iter().map(|&(name, wrapper, flags, source)| {
            let mut arguments = vec![joined("--typeart-compiler=", &clang.program)];
            arguments.extend(flags.iter().map(OsString::from));
            (name, trial(wrapper, arguments, &[source]).is_ok())
        });
        let (works, fails): (Vec<_>, Vec<_>) = outcomes.partition(|outcome| outcome.1);
        let lists =
            [("builds", works), ("cannot build", fails)].into_iter().filter(|list| !list.1.is_empty());
        let lists = lists
            .map(|(verb, uses)| format!("{verb} {}", Vec::from_iter(uses.iter().map(|it| it.0)).join(", ")));
        let name = format!("Clang {}", clang.version);
        writeln!(out, "usable   {name:12} {} {}", clang.program.display(), Vec::from_iter(lists).join("; "))?;
    }
    Ok(())
}

fn describe(program: &Path, question: &str) -> String {
    let answer = job::answer(program, question).unwrap_or_default();
    let line = answer.lines().next().map(|line| format!(" ({})", line.trim())).unwrap_or_default();
    format!("{}{line}", program.display())
}

/// Open MPI answers `--showme`; MPICH and Intel MPI name themselves under `-v`.
fn describe_mpi(wrapper: &Path) -> String {
    let is_open_mpi = job::answer(wrapper, "--showme:version").is_some();
    describe(wrapper, if is_open_mpi { "--showme:version" } else { "-v" })
}

fn cxx_names() -> Result<()> {
    let bin = install::bin()?;
    let fix = format!("run 'typeart unpack' once as a user who can write to {}", bin.display());
    for (name, program) in CXX_NAMES {
        ensure!(bin.join(name).exists(), "there is no {name}: use {program}, or {fix}");
    }
    Ok(())
}

fn on_path() -> Result<String> {
    let bin = install::bin()?;
    let found = which::which("typeart-clang").ok().and_then(|wrapper| wrapper.canonicalize().ok());
    ensure!(
        found.is_some_and(|found| found.parent() == Some(&bin)),
        "put {} at the front of PATH",
        bin.display()
    );
    Ok(bin.display().to_string())
}

/// Builds the sources with a wrapper, and runs the program.
fn trial(wrapper: &str, flags: Vec<OsString>, sources: &[Source]) -> Result<String> {
    let folder = tempfile::tempdir().context("cannot make a temporary folder")?;
    let program = folder.path().join("probe");
    let mut compile = Job::new(install::bin()?.join(wrapper), flags);
    for (name, text) in sources {
        fs::write(folder.path().join(name), text)?;
        compile.arguments.push(folder.path().join(name).into());
    }
    compile.arguments.extend(["-o".into(), program.clone().into()]);
    let output = compile.ask_with(identity).with_context(|| format!("cannot run {wrapper}"))?;
    let message = String::from_utf8_lossy(&output.stderr);
    let cause = message.lines().find(|line| !line.starts_with("typeart: log: "));
    let cause = cause.unwrap_or_default().trim_start_matches("typeart: error: ");
    ensure!(output.status.success(), "{wrapper} cannot build a program: {cause}");
    let status =
        Job::new(program, Vec::new()).ask_with(identity).context("cannot run a test program")?.status;
    ensure!(
        status.success(),
        "a test program did not get its type ({status}): check the TYPEART_* variables"
    );
    Ok(format!("{wrapper} builds a program that knows its types"))
}
