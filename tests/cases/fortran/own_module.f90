! A module `mpi` that Flang built is used in place of ours.
! on: mpich
! files: own_module
! build: flang-22 -fsyntax-only -Jown $(pkg-config --cflags-only-I mpich) own/mpi.f90
! build: $TYPEART -Iown $SOURCE -o test
! run: ./test
! reports: none
! run: ./test faulty
! reports: marked
use mpi
call MPI_Init(i)
matching_type = merge(MPI_REAL, MPI_INTEGER, command_argument_count() > 0)
call MPI_Bcast(i, built_by_flang, matching_type, 0, MPI_COMM_WORLD, j) ! expect: type-mismatch ":1: error: MPI_Bcast"
end
