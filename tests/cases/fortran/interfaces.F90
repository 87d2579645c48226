! The module mpi has explicit interfaces, and they take all that the MPI's own do.
! on: openmpi -O0
! on: mpich -O2 -DUNCHECKED
! on: mpich5 -O1
! build: $TYPEART -Werror $SOURCE -o test
! run: ./test
! reports: none
! run: ./test faulty
! reports: marked
! run: $TYPEART -DFORGOTTEN -c $SOURCE
! status: 1
! stderr-matches: (?s)'ierror=' \(#6\).*'ierror=' \(#3\)
#define SELF MPI_COMM_SELF
#define COPY(from, to, count) call MPI_Sendrecv(from, count, MPI_INTEGER, 0, 0, to, count, MPI_INTEGER, 0, 0, SELF, status, e)
module cases
  use mpi
  implicit none
  type counter
    integer :: value
  contains
    procedure :: clear
  end type
  integer :: e, status(MPI_STATUS_SIZE)
contains
  subroutine clear(this)
    class(counter) :: this
    COPY(0, this, 1)
  end subroutine

  subroutine any_buffer(shaped, sized)
    integer, target :: shaped(:), sized(*)
    integer, pointer :: view(:)
    type(counter) :: object
    shaped = 0; sized(:4) = [1, 2, 3, 4]; object%value = 5
    view => sized(:4)
    COPY(sized, shaped(::2), 2)
    COPY(view(4), shaped(2), 1)
    COPY(object, shaped(4), 1)
    call object%clear
    if (any(shaped /= [1, 4, 2, 5]) .or. object%value /= 0) error stop 1
  end subroutine

  ! These are passed by reference, as any other variable.
  subroutine c_pointers
    use iso_c_binding
    type(c_ptr) :: from, to
    type(c_funptr) :: code, copy
    integer, target :: x, y
    integer(MPI_ADDRESS_KIND) :: bytes = 8
    real(8), pointer :: block
    x = 1; y = 2; from = c_loc(x); to = c_loc(y); code = c_funloc(callback); copy = c_null_funptr
    call MPI_Sendrecv(from, 8, MPI_BYTE, 0, 0, to, 8, MPI_BYTE, 0, 0, SELF, status, e)
    call MPI_Sendrecv(code, 8, MPI_BYTE, 0, 0, copy, 8, MPI_BYTE, 0, 0, SELF, status, e)
    if (y /= 2 .or. .not. (c_associated(to, from) .and. c_associated(copy, code))) error stop 5
    to = c_null_ptr
    call MPI_Alloc_mem(bytes, MPI_INFO_NULL, to, e)
    call c_f_pointer(to, block)
    block = 1
    call MPI_Free_mem(block, e)
  end subroutine

  subroutine callback() bind(c)
  end subroutine

  subroutine asynchronous_buffer
    real, allocatable, asynchronous :: halo(:)
    real, volatile :: flag
    integer :: request, type
    allocate (halo(4), source=0.)
    type = merge(MPI_INTEGER, MPI_REAL, command_argument_count() > 0)
    call MPI_Ibcast(halo, 4, root=0, datatype=type, comm=SELF, request=request, ierror=e) ! expect: type-mismatch
    call MPI_Wait(request=request, status=status, ierror=e)
    call MPI_Bcast(flag, 1, MPI_REAL, 0, SELF, e)
  end subroutine
end module

! One file may use both modules.
subroutine newer(handle)
  use mpi_f08
  integer :: handle, total
  total = 1
  call MPI_Allreduce(MPI_IN_PLACE, total, 1, MPI_INTEGER, MPI_SUM, MPI_Comm(handle))
  if (total /= 1) error stop 2
end subroutine

program interfaces
  use cases
  integer :: a(4), b(4), sizes(3)
  complex(8) :: waves(2, 2)
  call MPI_Init(e)
  call any_buffer(a, b)
  call asynchronous_buffer
  call c_pointers
  call newer(SELF)
  call MPI_Allreduce(MPI_IN_PLACE, a, 4, MPI_INTEGER, MPI_SUM, SELF, e)
  call MPI_Sizeof(e, sizes(1), e)
  call MPI_Sizeof(waves, sizes(2), e)
  call MPI_Sizeof("text", sizes(3), e)
  if (any(sizes /= [4, 16, 1]) .or. any(a /= [1, 4, 2, 5])) error stop 3
#ifdef UNCHECKED
  ! MPICH 4.0 has no interfaces for calls with buffers, and old programs count on that.
  call MPI_Send(a, 4_8, MPI_INTEGER, MPI_PROC_NULL, 0, SELF, status, e)
  call MPI_Allgatherv(a, 4, MPI_INTEGER, b, 4, 0, MPI_INTEGER, SELF, e)
  if (any(a /= b)) error stop 4
#endif
#ifdef FORGOTTEN
  call MPI_Bcast(a, 4, MPI_INTEGER, 0, SELF)
  call MPI_Comm_rank(SELF, e)
#endif
  call MPI_Finalize(e)
end program
