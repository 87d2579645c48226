! The module mpi_f08 of an MPI that gfortran built. With an argument each OR takes its first value. Without one, all is correct.
! on: openmpi mpich
! on: mpich5 -O1
! run: ranks ./test
! reports: none
! run: ranks ./test faulty
! reports: marked
! stderr-has: error: MPI_Bcast uses 4 x MPI_REAL8, but the buffer holds
#define OR(wrong, right) merge(wrong, right, faulty)
#define USE(buffer, count, type) call MPI_Bcast(buffer, count, type, 0, MPI_COMM_SELF)
#define WORLD MPI_COMM_WORLD
#define SELF MPI_COMM_SELF
module cases
  use mpi_f08
  use iso_c_binding
  implicit none
  logical :: faulty
  integer :: rank, other, handled = 0
contains
  subroutine add(from, to, length, datatype)
    type(c_ptr), value :: from, to
    integer :: length
    type(MPI_Datatype) :: datatype
    integer, pointer :: a(:), b(:)
    if (datatype /= MPI_INTEGER) error stop 1
    call c_f_pointer(from, a, [length])
    call c_f_pointer(to, b, [length])
    b = a + b
  end subroutine

  subroutine on_error(comm, code)
    type(MPI_Comm) :: comm
    integer :: code
    if (comm == SELF) handled = code
  end subroutine

  subroutine share(anything, count)
    type(*) :: anything(..)
    integer :: count
    call MPI_Bcast(anything, count, MPI_INTEGER, 0, WORLD) ! expect: type-mismatch
  end subroutine

  subroutine language
    procedure(MPI_User_function), pointer :: reduction
    type(MPI_Op) :: op
    type(MPI_Comm) :: copy, several(2)
    type(MPI_Errhandler) :: handler
    type(MPI_Status) :: status
    character(len=MPI_MAX_OBJECT_NAME) :: name
    integer(MPI_ADDRESS_KIND) :: attribute
    integer :: total(2), length, key, ierror
    real(8) :: cube(2, 2, 2)
    logical :: found
    reduction => add
    call MPI_Op_create(reduction, .true., op)
    total = [1, rank]
    ierror = -1
    call MPI_Allreduce(MPI_IN_PLACE, total, op=op, comm=WORLD, count=2, datatype=MPI_INTEGER, ierror=ierror)
    if (any(total /= [2, 1]) .or. ierror /= MPI_SUCCESS) error stop 2
    call MPI_Op_free(op)
    if (.not. op .eq. MPI_OP_NULL) error stop 3

    call MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, key, 0_MPI_ADDRESS_KIND)
    call MPI_Comm_set_attr(WORLD, key, 42_MPI_ADDRESS_KIND)
    call MPI_Comm_dup(WORLD, copy)
    call MPI_Comm_get_attr(copy, key, attribute, found)
    several = [WORLD, copy]
    if (.not. found .or. attribute /= 42 .or. count(several == WORLD) /= 1) error stop 4
    call MPI_Comm_set_name(copy, "a copy")
    call MPI_Comm_get_name(copy, name, length)
    if (name /= "a copy" .or. length /= 6) error stop 5
    call MPI_Sendrecv(rank, 1, MPI_INTEGER, other, 7, total, 2, MPI_INTEGER, MPI_ANY_SOURCE, MPI_ANY_TAG, copy, status)
    call MPI_Get_count(status, MPI_INTEGER, length)
    if (status%MPI_SOURCE /= other .or. status%MPI_TAG /= 7 .or. length /= 1) error stop 6
    call MPI_Comm_free(copy)

    call MPI_Comm_create_errhandler(on_error, handler)
    call MPI_Comm_set_errhandler(SELF, handler)
    call MPI_Comm_call_errhandler(SELF, MPI_ERR_OTHER)
    call MPI_Sizeof(cube, length)
    if (handled /= MPI_ERR_OTHER .or. length /= 8 .or. MPI_Wtick() <= 0) error stop 7
  end subroutine

  subroutine buffers
    integer :: numbers(8)
    real(8) :: reals(4)
    real, pointer :: view(:)
    type(c_ptr) :: block
    type(MPI_Win) :: window
    type(MPI_Datatype) :: type
    integer(MPI_ADDRESS_KIND) :: addresses(2)
    numbers = rank; reals = 0
    call share(numbers(::4), 2)
    if (sum(numbers) /= 6 * rank) error stop 9
    if (faulty) call share(reals, 2)
    USE(numbers, 4, OR(MPI_REAL8, MPI_INTEGER)) ! expect: type-mismatch
    USE(reals(2), OR(4, 3), MPI_REAL8) ! expect: buffer-overflow
    call MPI_Allreduce(MPI_IN_PLACE, reals, 4, OR(MPI_INTEGER8, MPI_REAL8), MPI_SUM, WORLD) ! expect: type-mismatch
    call MPI_Gather(rank * 2., 1, OR(MPI_INTEGER, MPI_REAL), numbers, 4, MPI_BYTE, 0, SELF) ! expect: type-mismatch
    call MPI_Allgather(MPI_IN_PLACE, 99, MPI_REAL, reals, 2, MPI_REAL8, WORLD)

    call MPI_Get_address(numbers, addresses(1))
    call MPI_Get_address(reals, addresses(2))
    call MPI_Type_create_struct(2, [1, 1], addresses, [OR(MPI_REAL, MPI_INTEGER), MPI_REAL8], type)
    call MPI_Type_commit(type)
    USE(MPI_BOTTOM, 1, type) ! expect: type-mismatch
    call MPI_Type_free(type)

    ! These blocks are bytes, so only the pointer tells their type.
    call MPI_Alloc_mem(16_MPI_ADDRESS_KIND, MPI_INFO_NULL, block)
    call c_f_pointer(block, view, [4])
    USE(view, OR(5, 4), MPI_REAL) ! expect: buffer-overflow
    USE(view, 4, OR(MPI_INTEGER, MPI_REAL)) ! expect: type-mismatch
    USE(view(2:3), 2, OR(MPI_INTEGER, MPI_REAL)) ! expect: type-mismatch
    USE(view(2), 1, OR(MPI_INTEGER, MPI_REAL)) ! expect: type-mismatch
    call MPI_Free_mem(view)
    call MPI_Win_allocate(16_MPI_ADDRESS_KIND, 4, MPI_INFO_NULL, WORLD, block, window)
    call c_f_pointer(block, view, [4])
    USE(view, OR(5, 4), MPI_REAL) ! expect: buffer-overflow
    call MPI_Win_free(window)
  end subroutine

  ! Its `ierror` may be absent only at run time.
  subroutine start(values, request, ierror)
    integer, asynchronous, contiguous :: values(:)
    type(MPI_Request) :: request
    integer, optional :: ierror
    call MPI_Issend(values, 2, MPI_INTEGER, 0, 0, SELF, request, ierror)
  end subroutine

  subroutine requests
    integer, allocatable, asynchronous :: first(:)
    integer, asynchronous :: received(4)
    type(MPI_Request) :: pair(2)
    allocate (first(4), source=0)
    pair = MPI_REQUEST_NULL
    call start(first, pair(2))
    call MPI_Recv(received, 2, MPI_INTEGER, 0, 0, SELF, MPI_STATUS_IGNORE)
    if (.not. faulty) call MPI_Wait(pair(2), MPI_STATUS_IGNORE)
    deallocate (first) ! expect: buffer-in-use
    call MPI_Waitall(2, pair, MPI_STATUSES_IGNORE)

    call MPI_Irecv(received, 2, MPI_INTEGER, other, 1, WORLD, pair(1))
    call MPI_Irecv(received(OR(2, 3)), 2, MPI_INTEGER, other, 2, WORLD, pair(2)) ! expect: buffer-overlap
    call MPI_Send([1, 2], 2, MPI_INTEGER, other, 1, WORLD)
    call MPI_Send([3, 4], 2, MPI_INTEGER, other, 2, WORLD)
    call MPI_Waitall(2, pair, MPI_STATUSES_IGNORE)
    if (.not. faulty .and. any(received /= [1, 2, 3, 4])) error stop 8
  end subroutine
end module

program f08
  use cases
  faulty = command_argument_count() > 0
  call MPI_Init()
  call MPI_Comm_rank(WORLD, rank)
  other = 1 - rank
  call language
  call buffers
  call requests
  call MPI_Finalize()
end program
