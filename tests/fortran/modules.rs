//! The stand-ins for the modules of an MPI that another compiler built.

use crate::support::Folder;
use crate::support::platform::on;

const SUM: &str = "use mpi_f08
integer :: total = 1
call MPI_Init()
call MPI_Allreduce(MPI_IN_PLACE, total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD)
if (MPI_COMM_WORLD /= MPI_COMM_NULL) print '(i0)', total
call MPI_Finalize()
end
";

#[test]
fn an_object_needs_only_mpis_libraries() {
    let script =
        "TYPEART_WRAPPER=off typeart-mpifort -c sum.f90; flang-22 sum.o -lmpichfort -lmpich; ranks ./a.out";
    assert_eq!(Folder::with(&[("sum.f90", SUM)]).run(&on("mpich", script)), "2\n2\n");
}

#[test]
fn modules_of_an_unknown_compiler_leave_a_plain_mpi_and_one_error_for_mpi_f08() {
    let old = "use mpi, only: MPI_Init, MPI_COMM_WORLD\ncall MPI_Init(i)\nend\n";
    let folder = Folder::with(&[("sum.f90", SUM), ("old.f90", old), ("mpi.mod", "V34 :0x24 mpi\n")]);
    let script = "mkdir other; mv mpi.mod other; printf \"GFORTRAN module version '15'\\n(()\\n\" | gzip >other/mpi_f08.mod
        typeart-flang -Iother $(pkg-config --cflags-only-I mpich) -Werror -c old.f90
        typeart-flang -Iother $(pkg-config --cflags-only-I mpich) -c sum.f90";
    let run = folder.outcome("mpich", script);
    assert!(
        run.status == 1
            && run.errors.contains("cannot read this MPI's module mpi_f08: it is not in a known form"),
        "{}",
        run.errors
    );
    assert!(run.errors.lines().count() < 9, "{}", run.errors);
}

#[test]
fn open_mpis_further_modules_go_with_the_main_ones() {
    let program = "subroutine new(comm, request)
        use mpi_f08_types
        use mpi_f08
        use mpi_f08_ext
        type(MPI_Comm) :: comm
        type(MPI_Request) :: request
        if (comm /= MPI_COMM_NULL) call MPIX_Barrier_init(comm, MPI_INFO_NULL, request)
        end
        use mpi
        use mpi_ext
        call MPIX_Barrier_init(comm=MPI_COMM_WORLD, info=MPI_INFO_NULL, request=i, ierror=j)
        end";
    let symbols =
        Folder::with(&[("a.f90", program)]).run(&on("openmpi", "typeart-mpifort a.f90; nm -u a.out"));
    assert!(
        symbols.contains(" mpix_barrier_init_f08_\n") && symbols.contains(" mpix_barrier_init_\n"),
        "{symbols}"
    );
}
