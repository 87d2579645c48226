program bcast
  use mpi
  integer :: numbers(8), status
  call MPI_Init(status)
  numbers = 0  ! The next call has their size right, and not their type.
  call MPI_Bcast(numbers, 4, MPI_REAL8, 0, MPI_COMM_WORLD, status)
  call MPI_Finalize(status)
end program
