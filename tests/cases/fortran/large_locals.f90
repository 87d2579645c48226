! A local array that is larger than the stack works, as with gfortran, and has its type.
! on: mpich
! build: $TYPEART -finit-local-zero $SOURCE -o test
! run: ulimit -s 8192; ./test
! reports: none
! run: ulimit -s 8192; ./test faulty
! reports: marked
program large_locals
  use mpi
  integer :: e
  call MPI_Init(e)
  call work(2)
  call work(2)
  call MPI_Finalize(e)
contains
  recursive subroutine work(depth)
    integer :: depth
    real(8) :: w(1500000)
    if (any(w /= 0)) error stop 1
    w = depth
    if (depth > 1) call work(depth - 1)
    call MPI_Bcast(w, 4, merge(MPI_REAL, MPI_REAL8, command_argument_count() > 0), 0, MPI_COMM_SELF, e) ! expect: type-mismatch "'w' is 1500000 x real(8)"
    if (any(w /= depth)) error stop 2
  end subroutine
end program
