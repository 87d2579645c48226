! Calls over the standard ABI of MPI 5, through a binding that names its COMMON block as MPICH does, and one with a name of its own.
! on: abi -O0 -DBLOCK=mpipriv1 -DIN_PLACE=mpipriv1_
! on: abi -O2 -DBLOCK=unheard_of -DIN_PLACE=unheard_of_
! files: standard_abi/binding.c
! build: mpicc.abi $FLAGS -shared -fPIC binding.c -o libmpi_binding.so
! build: typeart-flang $FLAGS $SOURCE -L. -lmpi_binding -Wl,-rpath,$PWD -L$LD_LIBRARY_PATH -lmpi_abi -o test
! run: ranks ./test
! reports: none
! run: ranks ./test faulty
! reports: marked
#define OR(wrong, right) merge(wrong, right, command_argument_count() > 0)
implicit none
integer :: bottom, in_place_marker, world, int, float, pair, e
real :: field(4)
common /BLOCK/ bottom, in_place_marker
field = 0
call MPI_Init(e)
call constants(world, int, float)
call MPI_Allgather(in_place_marker, 99, int, field, 2, OR(int, float), world, e) ! expect: type-mismatch
call MPI_Type_contiguous(1, OR(int, float), pair, e)
call MPI_Allgather(in_place_marker, 0, int, field(2:), 1, pair, world, e) ! expect: type-mismatch
call MPI_Finalize(e)
end
