! Calls are known without the underscore in their symbols.
! on: openmpi -O0 -fno-underscoring
! on: mpich -O2 -fno-underscoring
! run: ./test
! reports: none
! run: ./test faulty
! reports: marked
use mpi
implicit none
real, allocatable :: field(:)
integer :: e, request, bytes, status(MPI_STATUS_SIZE)
logical :: faulty
faulty = command_argument_count() > 0
allocate (field(4), source=0.)
call MPI_Init(e)
call MPI_Sizeof(field, bytes, e)
call MPI_Bcast(field, bytes, merge(MPI_INTEGER, MPI_REAL, faulty), 0, MPI_COMM_SELF, e) ! expect: type-mismatch
call MPI_Ibcast(field, 4, MPI_REAL, 0, MPI_COMM_SELF, request, e)
if (.not. faulty) call MPI_Wait(request, status, e)
deallocate (field) ! expect: buffer-in-use
call MPI_Finalize(e)
end
