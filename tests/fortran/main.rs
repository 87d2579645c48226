//! `typeart-flang` and `typeart-mpifort` in builds.

mod modules;
#[path = "../support/mpi.rs"]
mod mpi;
#[path = "../support/mod.rs"]
mod support;

use support::Folder;
use support::platform::on;

const PROGRAM: &str =
    "real, allocatable :: a(:)\ncommon /b/ i\nallocate(a(3), source=1.)\nprint *, int(sum(a))\nend\n";

#[test]
fn objects_have_the_debug_information_that_was_asked_for() {
    let folder = Folder::with(&[("a.f90", PROGRAM), ("flags", "-g")]);
    for flags in ["", "-g -g0", "-gline-tables-only", "@flags"] {
        let kinds = |compiler: &str| {
            folder.run(&format!(
                "{compiler} {flags} -Werror -c a.f90 2>&1
                readelf --debug-dump=info a.o | {{ grep -o 'DW_TAG_\\(compile_unit\\|variable\\)' || test $? = 1; }} | sort -u"
            ))
        };
        assert_eq!(kinds("typeart-flang"), kinds("flang-22"), "{flags}");
    }
    assert_eq!(folder.run("typeart-flang -c a.f90; typeart-flang -Werror a.o 2>&1; ./a.out").trim(), "3");
    let listing = folder.run("typeart inspect a.out | tr -s ' '");
    assert!(listing.contains("global 1 x /b/") && listing.contains("a.f90:3:1 heap float a"), "{listing}");
}

#[test]
fn queries_and_plain_builds_get_nothing_added() {
    let folder = Folder::with(&[("a.F90", PROGRAM)]);
    for arguments in ["--version", "-v -module-dir .", "-E a.F90", "-fsyntax-only a.F90"] {
        let answer = |compiler| folder.run(&format!("{compiler} {arguments} 2>&1"));
        assert_eq!(answer("typeart-flang"), answer("flang-22"));
    }
    assert!(!folder.run("TYPEART_WRAPPER=off typeart-flang -c a.F90; nm a.o").contains("typeart"));
    let other = folder.run("exits 1 typeart-flang --typeart-flang=clang-22 a.F90 2>&1");
    assert!(other.contains("is not Flang: load or install Flang 22 (apt install flang-22"), "{other}");
    assert!(folder.run("typeart doctor").contains("typeart-flang builds a program that knows its types"));
}

#[test]
fn a_cache_that_cannot_be_written_is_named() {
    let folder = Folder::with(&[("a.f", "      include 'mpif.h'\n      end\n")]);
    let run = folder.outcome("mpich", "XDG_CACHE_HOME=$PWD/a.f typeart-mpifort -c a.f");
    assert!(run.status == 0 && run.errors.contains("set XDG_CACHE_HOME"), "{}", run.errors);
}

#[test]
fn the_example_gives_the_report_that_the_manual_shows() {
    let folder = Folder::with(&[("bcast.f90", include_str!("../../share/examples/bcast.f90"))]);
    let run = folder.outcome("mpich", "typeart-mpifort bcast.f90; ./a.out");
    let shown: String = run.errors.lines().map(|line| format!("    {line}\n")).collect();
    assert!(run.status == 66 && include_str!("../../docs/fortran.md").contains(&shown), "{shown}");
}

const PROJECT: &[(&str, &str)] = &[
    (
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.24)
        project(mixed C Fortran)
        find_package(MPI REQUIRED)
        add_library(exchange SHARED exchange.c)
        target_link_libraries(exchange PRIVATE MPI::MPI_C)
        add_executable(app main.f90)
        target_link_libraries(app exchange MPI::MPI_Fortran)",
    ),
    (
        "exchange.c",
        "#include <mpi.h>\nvoid exchange_(void* field) { MPI_Bcast(field, 4, MPI_INT, 0, MPI_COMM_WORLD); }\n",
    ),
    (
        "main.f90",
        "use mpi, only: MPI_Init, MPI_Finalize
        real, allocatable :: field(:)
        integer :: numbers(4)
        call MPI_Init(i)
        allocate(field(4))
        if (command_argument_count() > 0) call exchange(field)
        call exchange(numbers)
        call MPI_Finalize(i)
        end",
    ),
];

#[test]
fn cmake_builds_fortran_with_c() {
    let folder = Folder::with(PROJECT);
    let build = "CC=typeart-clang FC=typeart-flang cmake -B build -G Ninja -DMPI_EXECUTABLE_SUFFIX=.openmpi
        cmake --build build; ranks build/app";
    folder.run(&on("openmpi", build));
    let faulty = folder.outcome("openmpi", "ranks build/app faulty");
    for text in
        ["exchange.c:2:31: error: MPI_Bcast uses 4 x MPI_INT", "main.f90:5:9: note: real(4) :: field(4)"]
    {
        assert!(faulty.status == 66 && faulty.errors.contains(text), "{}", faulty.errors);
    }
}
