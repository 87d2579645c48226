! Fortran's procedures have the names that the source gives them.
! on: openmpi
! files: parts/stacks.sh
! build: $TYPEART -g $SOURCE -o test; $TYPEART $SOURCE -o bare
! run: ./test
! reports: none
! run: ./test faulty
! reports: marked
! run: bash stacks.sh 66 ./test faulty
! stdout: [bcast] < swap [share] < advance [swap] < main [advance]
! run: bash stacks.sh 66 ./bare faulty
! stdout-matches: ^\[bcast\] < swap < advance < main, hint\n$
subroutine share(buffer, datatype)
  use mpi
  integer :: buffer(*), datatype, error
  call MPI_Bcast(buffer, 4, datatype, 0, MPI_COMM_WORLD, error) ! @bcast ! expect: type-mismatch "called from swap"
end subroutine
module halo
contains
  subroutine swap(datatype)
    integer :: datatype
    real(8) :: edge(4)
    edge = 0
    call share(edge, datatype) ! @share
  end subroutine
end module
subroutine advance(datatype)
  use halo
  integer :: datatype
  !dir$ noinline
  call swap(datatype + 0) ! @swap
end subroutine
program model
  use mpi
  integer :: error
  call MPI_Init(error)
  !dir$ noinline
  call advance(merge(MPI_REAL, MPI_DOUBLE_PRECISION, command_argument_count() > 0)) ! @advance
  call MPI_Finalize(error)
end program
