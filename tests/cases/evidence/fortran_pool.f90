! Memory from a pool has the type of the pointer that is associated with it.
! on: mpich
! files: parts/pool.f90
! build: $TYPEART pool.f90 $SOURCE $LIBS -o test
! run: ./test
! reports: none
! run: ./test faulty
! reports: marked
subroutine share(values, datatype)
  implicit none
  include 'mpif.h'
  real(8) :: values(*)
  integer :: datatype, error
  call MPI_Bcast(values, 16, datatype, 0, MPI_COMM_SELF, error)
end subroutine

subroutine share_plain(values, datatype)
  implicit none
  include 'mpif.h'
  real(8) :: values(*)
  integer :: datatype, error
  call MPI_Bcast(values, 16, datatype, 0, MPI_COMM_SELF, error) ! expect: type-mismatch
end subroutine

program main
  use pool
  implicit none
  include 'mpif.h'
  real(8), pointer :: work(:), own(:)
  type(cell), pointer :: cells(:)
  real(4), allocatable :: storage(:)
  real(8) :: overlay(16)
  pointer (address, overlay)
  integer :: error, datatype
  call MPI_Init(error)
  datatype = merge(MPI_INTEGER, MPI_DOUBLE_PRECISION, command_argument_count() > 0)

  call get(work)
  call share(work, MPI_DOUBLE_PRECISION)
  call MPI_Bcast(work, 32, datatype, 0, MPI_COMM_SELF, error) ! expect: type-mismatch "work"

  call c_f_pointer(block(), cells, [32])
  call MPI_Bcast(cells, 64, MPI_INTEGER, 0, MPI_COMM_SELF, error)

  allocate(storage(64))
  address = loc(storage)
  call share(overlay, MPI_DOUBLE_PRECISION)

  ! A pointer of the block's own type leaves it firm.
  allocate(own(16))
  call c_f_pointer(c_loc(own), work, [16])
  call share_plain(work, datatype)
  call MPI_Finalize(error)
end program
