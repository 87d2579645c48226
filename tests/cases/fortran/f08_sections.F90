! MPICH's mpi_f08 takes sections with gaps as they are in a non-blocking call, has large counts, and knows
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
  character(4) :: words(3)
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

  ! A blocking call gets a copy, since MPICH cannot reduce a section, or split its elements.
  call MPI_Allreduce(waves * 2, items%wave, 3, MPI_COMPLEX, MPI_SUM, SELF)
  call MPI_Allreduce(MPI_IN_PLACE, items%wave, 3, MPI_COMPLEX, MPI_SUM, SELF)
  words = "...."
  call MPI_Allgather("abcdef", 6, MPI_CHARACTER, words(:)(2:3), 6, MPI_CHARACTER, SELF)
  if (any(items%wave /= [2, 4, 6]) .or. any(words /= [".ab.", ".cd.", ".ef."])) error stop 4
  call MPI_Allreduce([7], grid(3, :), 1, MPI_INTEGER, MPI_SUM, SELF)
  if (any(grid(3, :) /= [7, 6, 9, 12])) error stop 6
  call forward(grid(2, :), got)
  if (any(got /= grid(2, :))) error stop 5

  call MPI_Allgather(got * 2, 4, OR(MPI_REAL, MPI_INTEGER), waves, 16, MPI_BYTE, SELF) ! expect: type-mismatch "4 x integer(4)"
  call MPI_Allgather([1d0, 2d0], 2, OR(MPI_REAL, MPI_REAL8), waves, 16, MPI_BYTE, SELF) ! expect: type-mismatch "2 x real(8)"
  call MPI_Bcast(grid(2, :), 4, OR(MPI_REAL, MPI_INTEGER), 0, SELF) ! expect: type-mismatch
  allocate (row(8), source=0)
  call MPI_Issend(row(::2), 4, MPI_INTEGER, 0, 0, SELF, pair(1))
  call MPI_Recv(got, 4, MPI_INTEGER, 0, 0, SELF, MPI_STATUS_IGNORE)
  if (.not. faulty) call MPI_Wait(pair(1), MPI_STATUS_IGNORE)
  deallocate (row) ! expect: buffer-in-use
  call MPI_Wait(pair(1), MPI_STATUS_IGNORE)

  call MPI_Bcast(grid(2, :), OR(5, 4), MPI_INTEGER, 0, SELF) ! expect: buffer-overflow "has only 16 of the 20 bytes"
  call MPI_Ibcast(grid(2, :), OR(5, 4), MPI_INTEGER, 0, SELF, pair(1)) ! expect: buffer-overflow "the section has only 16 of the 20 bytes"
  if (.not. faulty) call MPI_Wait(pair(1), MPI_STATUS_IGNORE)
  call MPI_Bcast(got, OR(2_MPI_COUNT_KIND**32 + 4, 4_MPI_COUNT_KIND), MPI_INTEGER, 0, SELF) ! expect: buffer-overflow "4294967300 x"

  ! MPICH aborts for any other conversion.
  call MPI_Register_datarep("mine", MPI_CONVERSION_FN_NULL, MPI_CONVERSION_FN_NULL, extent_of, 0_MPI_ADDRESS_KIND)
  call MPI_Finalize()
contains
  subroutine forward(from, to)
    type(*) :: from(..), to(:)
    call MPI_Allreduce(from, to, 4, MPI_INTEGER, MPI_SUM, SELF)
  end subroutine

  subroutine extent_of(datatype, extent, extra_state, ierror)
    type(MPI_Datatype) :: datatype
    integer(MPI_ADDRESS_KIND) :: extent, extra_state
    integer :: ierror
    extent = 4; ierror = MPI_SUCCESS
  end subroutine
end program
