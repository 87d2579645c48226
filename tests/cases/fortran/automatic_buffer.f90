! MPI_BUFFER_AUTOMATIC has no size.
! on: mpich5
! run: ./test
! reports: none
! run: ./test faulty
! reports: marked
include 'mpif.h'
integer room(1024)
call MPI_Init(i)
if (command_argument_count() == 0) call MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 4096, i)
if (command_argument_count() == 1) call MPI_Buffer_attach(room, 4097, i) ! expect: buffer-overflow
end
