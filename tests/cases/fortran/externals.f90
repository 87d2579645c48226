! Old programs declare MPI's procedures, which gfortran allows where the MPI's module lacks them.
! on: mpich -O0
! run: ./test
! reports: none
! run: ./test faulty
! reports: marked
program externals
  use mpi
  external MPI_Bcast, MPI_Send, MPI_Allreduce
  integer :: a = 1, e
  call MPI_Init(e)
  call MPI_Allreduce(MPI_IN_PLACE, a, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_SELF, e)
  call MPI_Bcast(a, 1, merge(MPI_REAL, MPI_INTEGER, command_argument_count() > 0), 0, MPI_COMM_SELF, e) ! expect: type-mismatch
  call MPI_Finalize(e)
end program
