! MPI's calls through mpif.h and through the module. With an argument each OR takes its first value. Without one,
! all is correct. No overflow moves any data.
! on: openmpi -O0
! on: openmpi -O2 -DMODULE
! on: mpich -O2
! on: mpich -O0 -DMODULE
! files: parts/model.f90
! build: $TYPEART model.f90 $SOURCE -o test
! run: ranks ./test
! reports: none
! run: ranks ./test faulty
! reports: marked
! stderr-has: error: MPI_Bcast uses 4 x MPI_REAL8, but the buffer holds integer(4) [typeart:type-mismatch]
! stderr-has: note: integer(4) :: numbers(8) is declared here on the stack (rank 1)
! stderr-has: member 'id' at offset 24 of type(particle)
! stderr-has: note: type(particle) :: cloud(3) is allocated here on the heap
#define OR(wrong, right) merge(wrong, right, faulty)
#define USE(buffer, count, type) call MPI_Bcast(buffer, count, type, 0, MPI_COMM_SELF, e)
#define WORLD MPI_COMM_WORLD
#define SELF MPI_COMM_SELF
module cases
#ifdef MODULE
  use mpi
#endif
  use iso_c_binding
  use model
  implicit none
#ifndef MODULE
  include 'mpif.h'
#endif
  logical :: faulty
  integer :: e, rank, other
contains
  subroutine intrinsics
    integer :: numbers(8)
    real(8) :: reals(4), x, y, z
    logical :: flags(2)
    complex(8) :: waves(2)
    character(len=5) :: text
    common /point/ x, y, z
    numbers = 0; reals = 0
    if (faulty) call MPI_Bcast(numbers, 4, MPI_REAL8, 0, WORLD, e) ! expect: type-mismatch
    call MPI_Bcast(numbers, 8, MPI_INTEGER, 0, WORLD, e)
    USE(reals(2), OR(4, 3), MPI_DOUBLE_PRECISION) ! expect: buffer-overflow
    USE(reals, 4, OR(MPI_REAL, MPI_REAL8)) ! expect: type-mismatch
    USE(flags, 2, OR(MPI_REAL, MPI_LOGICAL)) ! expect: type-mismatch
    USE(waves, 2, OR(MPI_COMPLEX, MPI_DOUBLE_COMPLEX)) ! expect: type-mismatch
    USE(text, OR(6, 5), MPI_CHARACTER) ! expect: buffer-overflow
    USE(x, OR(4, 3), MPI_REAL8) ! expect: buffer-overflow
    USE(reals(::2), OR(3, 2), MPI_REAL8) ! expect: buffer-overflow
    USE(reals, 2, MPI_2DOUBLE_PRECISION)
    USE(reals, 32, MPI_BYTE)
    call MPI_Send(reals, 99, MPI_INTEGER, MPI_PROC_NULL, 0, WORLD, e)
  end subroutine

  subroutine collectives
    real(8) :: reals(4), unused
    integer :: wide, types(2)
    reals = 0
    wide = OR(MPI_INTEGER8, MPI_REAL8)
    call MPI_Allreduce(MPI_IN_PLACE, reals, 4, MPI_REAL8, MPI_SUM, WORLD, e)
    call MPI_Allreduce(MPI_IN_PLACE, reals, 4, wide, MPI_SUM, WORLD, e) ! expect: type-mismatch
    types = wide
    call MPI_Alltoallw(MPI_IN_PLACE, [1, 1], [0, 8], types, reals, [1, 1], [0, 8], types, WORLD, e) ! expect: type-mismatch
    call MPI_Reduce_scatter(MPI_IN_PLACE, reals, [2, 2], MPI_REAL8, MPI_SUM, WORLD, e)
    call MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, reals, [2], [OR(3, 2)], MPI_REAL8, SELF, e) ! expect: buffer-overflow
    if (rank == 0) then
      call MPI_Gather(MPI_IN_PLACE, 2, MPI_REAL8, reals, 2, MPI_REAL8, 0, WORLD, e)
    else
      call MPI_Gather(reals, 2, MPI_REAL8, unused, 2, MPI_REAL8, 0, WORLD, e)
    end if
  end subroutine

  subroutine datatypes
    integer :: type, parts(2), steps
    integer(MPI_ADDRESS_KIND) :: addresses(2)
    real :: limit
    allocate (cloud(3))
    parts = [MPI_REAL8, OR(MPI_REAL, MPI_INTEGER)]
    addresses = [0, 24]
    call MPI_Type_create_struct(2, [3, 1], addresses, parts, type, e)
    call MPI_Type_commit(type, e)
    USE(cloud, 3, type) ! expect: type-mismatch
    call MPI_Type_free(type, e)

    call MPI_Type_create_subarray(2, [4, OR(4, 3)], [2, 1], [2, OR(3, 2)], MPI_ORDER_FORTRAN, MPI_REAL8, type, e)
    call MPI_Type_commit(type, e)
    USE(field, 1, type) ! expect: buffer-overflow
    call MPI_Type_free(type, e)

    call MPI_Get_address(limit, addresses(1), e)
    call MPI_Get_address(steps, addresses(2), e)
    parts(1) = MPI_REAL
    call MPI_Type_create_struct(2, [1, 1], addresses, parts, type, e)
    call MPI_Type_commit(type, e)
    USE(MPI_BOTTOM, 1, type) ! expect: type-mismatch
    call MPI_Type_free(type, e)

    call MPI_Type_create_f90_real(OR(6, 15), MPI_UNDEFINED, type, e)
    USE(field, 2, type) ! expect: type-mismatch
  end subroutine

  subroutine requests
    integer, allocatable :: first(:), second(:)
    integer :: pair(2), index, message, received(2)
    allocate (first(4), second(4), source=0)
    pair(1) = MPI_REQUEST_NULL
    call MPI_Issend(first, 2, MPI_INTEGER, 0, 0, SELF, pair(2), e)
    call MPI_Mprobe(0, 0, SELF, message, MPI_STATUS_IGNORE, e)
    call MPI_Mrecv(received, OR(3, 2), MPI_INTEGER, message, MPI_STATUS_IGNORE, e) ! expect: buffer-overflow
    if (.not. faulty) call MPI_Waitany(2, pair, index, MPI_STATUS_IGNORE, e)
    deallocate (first) ! expect: buffer-in-use
    call MPI_Waitall(2, pair, MPI_STATUSES_IGNORE, e)

    ! MPI gets a copy of a section, which lasts only for the call.
    call MPI_Isend(second(::OR(2, 1)), 2, MPI_INTEGER, other, 0, WORLD, pair(1), e) ! expect: buffer-in-use
    call MPI_Recv(received, 2, MPI_INTEGER, other, 0, WORLD, MPI_STATUS_IGNORE, e)
    call MPI_Wait(pair(1), MPI_STATUS_IGNORE, e)
  end subroutine

  subroutine memory
    integer(MPI_ADDRESS_KIND) :: bytes, address, position
    integer :: window, old
    integer, pointer :: exposed(:)
    character :: packed(16)
    bytes = 16; position = 0
    call MPI_Win_allocate(bytes, 4, MPI_INFO_NULL, WORLD, address, window, e)
    call c_f_pointer(transfer(address, c_null_ptr), exposed, [4])
    USE(exposed, OR(5, 4), MPI_INTEGER) ! expect: buffer-overflow
    call MPI_Win_fence(0, window, e)
    call MPI_Fetch_and_op(bytes, old, MPI_INTEGER, other, position, MPI_NO_OP, window, e)
    call MPI_Win_fence(0, window, e)
    call MPI_Win_free(window, e)
    call MPI_Alloc_mem(bytes, MPI_INFO_NULL, address, e)
    call c_f_pointer(transfer(address, c_null_ptr), exposed, [4])
    USE(exposed, OR(5, 4), MPI_INTEGER) ! expect: buffer-overflow
    call MPI_Free_mem(exposed, e)
    call MPI_Pack_external("external32", old, 1, OR(MPI_REAL, MPI_INTEGER), packed, bytes, position, e) ! expect: type-mismatch
  end subroutine
end module

program calls
  use cases
  faulty = command_argument_count() > 0
  call MPI_Init(e)
  call MPI_Comm_rank(WORLD, rank, e)
  other = 1 - rank
  call intrinsics
  call collectives
  call datatypes
  call requests
  call memory
  call MPI_Finalize(e)
end program
