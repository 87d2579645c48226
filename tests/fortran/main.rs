//! Fortran, end to end: types, the MPI checks with both MPIs, and the wrappers.

#[path = "../support/mpi.rs"]
mod mpi;
#[path = "../support/mod.rs"]
mod support;
mod wrappers;

use mpi::{MPIS, counts, marked};
use support::Folder;

#[test]
fn all_kinds_of_memory_have_their_types() {
    for flags in ["-O0", "-O2", "-O2 -g -fstack-arrays"] {
        let script = format!(
            r#"typeart-clang -std=c23 -c "$PROGRAMS"/holds.c
            typeart-flang {flags} -fopenmp "$PROGRAMS"/{{model.f90,types.F90}} holds.o -o app; ./app"#
        );
        assert!(Folder::with(&[]).run(&Folder::script("mpich", &script)).ends_with(" checks passed\n"));
    }
}

fn twins(folder: &Folder, mpi: &str, flags: &str) {
    let build = format!(
        r#"cp "$PROGRAMS"/* .; typeart-mpifort {flags} -w model.f90 twins.F90 -o app; rm -rf reports"#
    );
    folder.run(&Folder::script(mpi, &build));
    let correct = folder.outcome(mpi, "ranks ./app");
    assert_eq!((correct.status, correct.errors.as_str()), (0, ""), "{mpi} {flags}");

    let faulty = folder.outcome(mpi, "TYPEART_REPORT=reports/ ranks ./app faulty");
    let expected = marked(folder, &["twins.F90"], &["expect"]);
    let reported = counts(folder, "reports").into_keys().collect();
    let wrong: Vec<_> = expected.symmetric_difference(&reported).collect();
    assert!(wrong.is_empty() && faulty.status == 66, "{mpi} {flags}: {wrong:?}\n{}", faulty.errors);
    for text in [
        "error: MPI_Bcast uses 4 x MPI_REAL8, but the buffer holds int [typeart:type-mismatch]",
        "note: 'numbers' is 8 x int, declared here on the stack (rank 1)",
        "member 'id' at offset 24 of particle",
        "note: 'cloud' is 3 x particle, allocated here on the heap",
    ] {
        assert!(faulty.errors.contains(text), "{text}\n{}", faulty.errors);
    }
}

#[test]
fn twins_through_the_header_and_the_module() {
    for (mpi, levels) in MPIS.into_iter().zip([["-O0", "-O2"], ["-O2", "-O0"]]) {
        let folder = Folder::with(&[]);
        twins(&folder, mpi, levels[0]);
        twins(&folder, mpi, &format!("{} -DMODULE", levels[1]));
    }
}

#[test]
fn an_automatic_buffer_has_no_size() {
    let program = "include 'mpif.h'
        integer room(1024)
        call MPI_Init(i)
        if (command_argument_count() == 0) call MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 4096, i)
        if (command_argument_count() == 1) call MPI_Buffer_attach(room, 4097, i)
        end";
    let folder = Folder::with(&[("a.f90", program)]);
    for level in ["-O0", "-O2"] {
        let script = format!("typeart-mpifort -w {level} a.f90; ./a.out; echo correct >&2; ./a.out faulty");
        let run = folder.outcome("mpich5", &script);
        assert!(run.errors.starts_with("correct\na.f90:5:"), "{}", run.errors);
    }
}

/// Declares a procedure as the modules of an MPI do that Flang has built.
const OWN_MODULE: &str = "module mpi
  include 'mpif.h'
  integer, parameter :: built_by_flang = 1
  interface MPI_Bcast
    subroutine MPI_Bcast(buffer, count, datatype, root, comm, ierror)
      type(*) :: buffer(*)
      !dir$ ignore_tkr buffer
      integer, intent(in) :: count, datatype, root, comm
      integer, intent(out) :: ierror
    end subroutine
  end interface
end module
";

#[test]
fn a_module_that_flang_built_is_used() {
    let program =
        "use mpi\ncall MPI_Init(i)\ncall MPI_Bcast(i, built_by_flang, MPI_REAL, 0, MPI_COMM_WORLD, j)\nend\n";
    let folder = Folder::with(&[("own/mpi.f90", OWN_MODULE), ("a.f90", program)]);
    let script = "flang-22 -fsyntax-only -Jown $(pkg-config --cflags-only-I mpich) own/mpi.f90
        typeart-mpifort -Iown a.f90; ./a.out";
    let run = folder.outcome("mpich", script);
    assert!(run.status == 66 && run.errors.starts_with("a.f90:3:1: error: MPI_Bcast"), "{}", run.errors);
}
