! Ranks that use mpi_f08 are compared with one another.
! on: openmpi -O2
! on: mpich -O0
! run: compared ./test
! reports: none
! run: compared ./test faulty
! reports: marked
! status: 1
program ranks
  use mpi_f08
  implicit none
  integer :: rank, numbers(2) = 0
  real :: reals(2) = 0
  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  if (rank == 0) then
    call MPI_Send(numbers, 2, MPI_INTEGER, 1, 0, MPI_COMM_WORLD)
  else if (command_argument_count() > 0) then
    call MPI_Recv(reals, 2, MPI_REAL, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE) ! expect: rank-mismatch "f08_ranks.F90:17"
  else
    call MPI_Recv(numbers, 2, MPI_INTEGER, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE)
  end if
  call MPI_Finalize()
end program
