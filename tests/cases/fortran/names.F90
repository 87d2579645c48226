! Reports have Fortran's names and bounds, and a count must stay inside the section that the call names.
! on: mpich
! on: openmpi -O1 -DF08
! variant: -DF08
! run: RANKS=1 ranks ./test
! reports: none
! run: RANKS=1 ranks ./test faulty
! reports: marked
module mesh
  type cell
    real(4) :: w(0:2, -1:0)
    integer :: tags(2:3)
  end type
  type grid
    real(8), allocatable :: u(:, :)
    type(cell), allocatable :: cells(:)
    real(8) :: edge(4, 2)
  end type
  type(grid) :: levels(2)
end module

program names
#ifdef F08
  use mpi_f08
#else
  use mpi
#endif
  use mesh
  implicit none
  real(8) :: h(0:5, 0:5, -1:4), a(10, 3)
  real(8), allocatable :: q(:, :)
  character(len=6) :: words(2)
  type(grid) :: g
  integer :: more, n, e
  real :: x
  integer :: counts(0:1)
  common /state/ x, counts
  call MPI_Init(e)
  more = command_argument_count()
  n = 4 + more
  allocate (g%u(0:3, -1:n), g%cells(20), levels(2)%u(2, 2), q(n, 3))

  call MPI_Bcast(h, 216 + more, MPI_REAL8, 0, MPI_COMM_SELF, e) ! expect: buffer-overflow "real(8) :: h(0:5,0:5,-1:4) is declared here"
  call MPI_Bcast(g%u, 24 + 9 * more, MPI_REAL8, 0, MPI_COMM_SELF, e) ! expect: buffer-overflow "real(8) :: g%u(0:3,-1:5) is allocated here"
  call MPI_Bcast(levels(2)%u, 4 + more, MPI_REAL8, 0, MPI_COMM_SELF, e) ! expect: buffer-overflow "real(8) :: levels%u(2,2)"
  call MPI_Bcast(g%cells(2), 6 + more, MPI_REAL, 0, MPI_COMM_SELF, e) ! expect: type-mismatch "'tags(2)'" "type(cell) :: g%cells(20)"
  call MPI_Bcast(g%cells(2)%w(2, 0), more, MPI_INTEGER, 0, MPI_COMM_SELF, e) ! expect: type-mismatch "holds real(4)" "'w(2,0)'"
  call MPI_Bcast(words, 12 + more, MPI_CHARACTER, 0, MPI_COMM_SELF, e) ! expect: buffer-overflow "character(len=6) :: words(2)"
  call MPI_Bcast(x, 1 + more, MPI_REAL, 0, MPI_COMM_SELF, e) ! expect: type-mismatch "'counts(0)'" "the COMMON block /state/"

  call MPI_Bcast(a(:, 2), 10 + more, MPI_REAL8, 0, MPI_COMM_SELF, e) ! expect: buffer-overflow "warning:" "the section has only 80 of the 88"
  call MPI_Bcast(h(1:3, & ! expect: buffer-overflow "the section has only 24 of the 32"
                   2, 0), 3 + more, MPI_REAL8, 0, MPI_COMM_SELF, e)
  call MPI_Bcast(h(:, :, 0), 36 + more, MPI_REAL8, 0, MPI_COMM_SELF, e) ! expect: buffer-overflow "the section has only 288"
  call MPI_Bcast(q(:, 2), n + more, MPI_REAL8, 0, MPI_COMM_SELF, e) ! expect: buffer-overflow "the section has only 40 of the 48"
  call MPI_Bcast(g%u(1:, 0), 3 + more, MPI_REAL8, 0, MPI_COMM_SELF, e) ! expect: buffer-overflow "the section has only 24"
  call MPI_Bcast(levels(1)%edge(:, 1), 4 + more, MPI_REAL8, 0, MPI_COMM_SELF, e) ! expect: buffer-overflow "the section has only 32"
  ! An element may start a run of any length.
  call MPI_Bcast(a(1, 2), 20, MPI_REAL8, 0, MPI_COMM_SELF, e)
  call MPI_Bcast(a(size(a(:, 1)), 1), 20, MPI_REAL8, 0, MPI_COMM_SELF, e)
  call MPI_Bcast(q(1, 2), 2 * n, MPI_REAL8, 0, MPI_COMM_SELF, e)
  call MPI_Bcast(levels(1)%edge, 8, MPI_REAL8, 0, MPI_COMM_SELF, e)
  call automatic(n)
  call MPI_Finalize(e)
contains
  subroutine automatic(n)
    integer :: n
    integer(8) :: work(0:n, 3)
    call MPI_Bcast(work, 3 * (n + 1) + more, MPI_INTEGER8, 0, MPI_COMM_SELF, e) ! expect: buffer-overflow "integer(8) :: work(0:5,3) is declared here on the stack"
  end subroutine
end program
