! One rank is Fortran and the other is C. Fortran's arrays of counts and requests are checked too.
! on: openmpi mpich
! files: languages
! build: typeart-mpifort -w $FLAGS $SOURCE -o test
! build: typeart-mpicc $FLAGS peer.c -o peer
! run: RANKS=1 compared ./test : -n 1 ./peer
! reports: none
! run: RANKS=1 compared ./test faulty : -n 1 ./peer
! reports: marked
! status: 1
program languages
  implicit none
  include 'mpif.h'
  integer :: e, requests(2), whole(2), one(1), zero(1) = 0
  integer(8) :: wide(2) = 0
  real :: reals(2)
  call MPI_Init(e)
  if (command_argument_count() > 0) then
    call MPI_Irecv(reals, 2, MPI_REAL, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, requests(1), e) ! expect: rank-mismatch "sends 2 x MPI_INT" "peer.c:7"
    call MPI_Gatherv(one, 0, MPI_INTEGER, whole, zero, wide, MPI_INTEGER, 0, MPI_COMM_SELF, e) ! expect: type-mismatch "displacement"
  else
    call MPI_Irecv(whole, 2, MPI_INTEGER, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, requests(1), e)
  end if
  call MPI_Ibcast(one, 1, MPI_INTEGER, 1, MPI_COMM_WORLD, requests(2), e)
  call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, e)
  call MPI_Finalize(e)
end program
