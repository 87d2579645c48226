! MPICH's mpi_f08 takes sections with gaps as they are, also in a non-blocking call, has large counts, and knows
! a predefined callback by its address.
! on: mpich
! on: mpich5 -O1
! run: ./test
! reports: none
! run: ./test faulty
! reports: marked
#define OR(wrong, right) merge(wrong, right, faulty)
#define SELF MPI_COMM_SELF
program sections
  use mpi_f08
  implicit none
  type item
    sequence
    complex :: wave
    integer :: id
  end type
  type(item), asynchronous :: items(3)
  integer, asynchronous :: grid(3, 4)
  integer, allocatable, asynchronous :: row(:)
  integer :: i, got(4)
  complex :: waves(3)
  type(MPI_Request) :: pair(2)
  logical :: faulty
  faulty = command_argument_count() > 0
  call MPI_Init()
  if (.not. MPI_SUBARRAYS_SUPPORTED) error stop 1

  grid = reshape([(i, i = 1, 12)], [3, 4])
  call MPI_Irecv(grid(1, 4:1:-1), 4, MPI_INTEGER, 0, 0, SELF, pair(1))
  call MPI_Isend(grid(2:3, ::2), 4, MPI_INTEGER, 0, 0, SELF, pair(2))
  call MPI_Waitall(2, pair, MPI_STATUSES_IGNORE)
  if (any(grid(1, :) /= [9, 8, 3, 2])) error stop 2

  ! The stride is no whole number of elements.
  items = [(item(i, 0), i = 1, 3)]
  call MPI_Isend(items%wave, 3, MPI_COMPLEX, 0, 0, SELF, pair(1))
  call MPI_Recv(waves, 3, MPI_COMPLEX, 0, 0, SELF, MPI_STATUS_IGNORE)
  call MPI_Wait(pair(1), MPI_STATUS_IGNORE)
  if (any(waves /= [1, 2, 3])) error stop 3

  call MPI_Bcast(grid(2, :), 4, OR(MPI_REAL, MPI_INTEGER), 0, SELF) ! expect: type-mismatch
  allocate (row(8), source=0)
  call MPI_Issend(row(::2), 4, MPI_INTEGER, 0, 0, SELF, pair(1))
  call MPI_Recv(got, 4, MPI_INTEGER, 0, 0, SELF, MPI_STATUS_IGNORE)
  if (.not. faulty) call MPI_Wait(pair(1), MPI_STATUS_IGNORE)
  deallocate (row) ! expect: buffer-in-use
  call MPI_Wait(pair(1), MPI_STATUS_IGNORE)

  call MPI_Bcast(grid(2, :), OR(5, 4), MPI_INTEGER, 0, SELF) ! expect: buffer-overflow "the section has only 16 of the 20 bytes"
  call MPI_Bcast(got, OR(2_MPI_COUNT_KIND**32 + 4, 4_MPI_COUNT_KIND), MPI_INTEGER, 0, SELF) ! expect: buffer-overflow "4294967300 x"

  ! MPICH aborts for any other conversion.
  call MPI_Register_datarep("mine", MPI_CONVERSION_FN_NULL, MPI_CONVERSION_FN_NULL, extent_of, 0_MPI_ADDRESS_KIND)
  call MPI_Finalize()
contains
  subroutine extent_of(datatype, extent, extra_state, ierror)
    type(MPI_Datatype) :: datatype
    integer(MPI_ADDRESS_KIND) :: extent, extra_state
    integer :: ierror
    extent = 4; ierror = MPI_SUCCESS
  end subroutine
end program
