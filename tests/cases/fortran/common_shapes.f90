! A section's length is that of its own procedure's shape of a COMMON block.
! on: mpich -O0
! run: ./test
! reports: none
include 'mpif.h'
common /c/ a(2, 10)
call MPI_Init(i)
call MPI_Bcast(a(:, 1), 2, MPI_REAL, 0, MPI_COMM_SELF, i)
call tall
call MPI_Finalize(i)
end

subroutine tall
  include 'mpif.h'
  common /c/ a(10, 2)
  call MPI_Bcast(a(:, 1), 10, MPI_REAL, 0, MPI_COMM_SELF, i)
end
