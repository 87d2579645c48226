! Expressions and constants have their type, and a logical is no integer.
! on: mpich
! run: RANKS=1 ranks ./test
! reports: none
! run: RANKS=1 ranks ./test faulty
! reports: marked
program expressions
  use mpi
  implicit none
  integer, parameter :: primes(3) = [2, 3, 5]
  type pair
    integer :: key
    logical :: is_set
  end type
  type(pair) :: entry
  real(8) :: a(2, 3) = 1, room(100)
  logical :: flags(2)
  logical(8), allocatable :: wide(:)
  integer :: n, e
  logical :: faulty
  call MPI_Init(e)
  faulty = command_argument_count() > 0
  n = 2 + command_argument_count()
  allocate (wide(2))
  call MPI_Allgather(sum(a), 1, pick(MPI_REAL8, MPI_REAL), room, 8, MPI_BYTE, MPI_COMM_SELF, e) ! expect: type-mismatch "holds real(8)" "1 x real(8), a temporary made here"
  call MPI_Bcast(2.5, 1, pick(MPI_REAL, MPI_INTEGER), 0, MPI_COMM_SELF, e) ! expect: type-mismatch "holds real(4)"
  call MPI_Bcast(n + 1, 1, pick(MPI_INTEGER, MPI_LOGICAL), 0, MPI_COMM_SELF, e) ! expect: type-mismatch "holds integer(4)"
  call MPI_Bcast(n > 1, 1, pick(MPI_LOGICAL, MPI_REAL), 0, MPI_COMM_SELF, e) ! expect: type-mismatch "or logical"
  call MPI_Bcast(merge(1, 0, n > 1), 1, MPI_INTEGER, 0, MPI_COMM_SELF, e)
  call MPI_Bcast(merge(1, 0, a > 0), 6, MPI_INTEGER, 0, MPI_COMM_SELF, e)
  call MPI_Bcast(.true., 1, pick(MPI_LOGICAL, MPI_REAL), 0, MPI_COMM_SELF, e) ! expect: type-mismatch "holds integer(4) or logical"
  call MPI_Bcast(1, pick(1, 2), MPI_INTEGER, 0, MPI_COMM_SELF, e) ! expect: buffer-overflow "only 4 of the 8 bytes"
  call MPI_Bcast(cmplx(n, 1), 1, pick(MPI_COMPLEX, MPI_REAL8), 0, MPI_COMM_SELF, e) ! expect: type-mismatch "holds complex(4)"
  call MPI_Bcast(pair(n, faulty), pick(1, 2), MPI_INTEGER, 0, MPI_COMM_SELF, e) ! expect: type-mismatch "holds logical(4)" "'is_set'"
  call MPI_Bcast(2 * a, 6, pick(MPI_REAL8, MPI_REAL), 0, MPI_COMM_SELF, e) ! expect: type-mismatch "6 x real(8)"
  call MPI_Bcast(real(a(:, :n)), 2, pick(MPI_REAL, MPI_INTEGER), 0, MPI_COMM_SELF, e) ! expect: type-mismatch "x real(4)"
  call MPI_Bcast(a > 0, 6, pick(MPI_LOGICAL, MPI_REAL), 0, MPI_COMM_SELF, e) ! expect: type-mismatch "6 x integer(4) or logical"
  call MPI_Bcast([n, n], 2, pick(MPI_INTEGER, MPI_REAL), 0, MPI_COMM_SELF, e) ! expect: type-mismatch "2 x integer(4)"
  call MPI_Bcast(primes, 3, pick(MPI_INTEGER, MPI_REAL), 0, MPI_COMM_SELF, e) ! expect: type-mismatch "3 x integer(4)"
  call MPI_Bcast(pack(a, a > 0), 6, pick(MPI_REAL8, MPI_REAL), 0, MPI_COMM_SELF, e) ! expect: type-mismatch "6 x real(8)"
  call MPI_Bcast(corner(), 2, pick(MPI_REAL, MPI_INTEGER), 0, MPI_COMM_SELF, e) ! expect: type-mismatch "2 x real(4)"
  call MPI_Bcast(row(n), 2, pick(MPI_REAL8, MPI_REAL), 0, MPI_COMM_SELF, e) ! expect: type-mismatch "3 x real(8)"

  call MPI_Bcast(flags, 2, pick(MPI_LOGICAL, MPI_INTEGER), 0, MPI_COMM_SELF, e) ! expect: type-mismatch "warning:" "logical(4) :: flags(2)"
  call MPI_Bcast(wide, 2, pick(MPI_BYTE, MPI_INTEGER8), 0, MPI_COMM_SELF, e) ! expect: type-mismatch "logical(8) :: wide(2)"
  call MPI_Bcast(entry%key, 1, pick(MPI_INTEGER, MPI_LOGICAL), 0, MPI_COMM_SELF, e) ! expect: type-mismatch "warning:" "holds integer(4)"
  call MPI_Finalize(e)
contains
  integer function pick(right, wrong)
    integer :: right, wrong
    pick = merge(wrong, right, faulty)
  end function

  function row(length)
    integer :: length
    real(8) :: row(length)
    row = 1
  end function

  function corner()
    real :: corner(2)
    corner = n
  end function
end program
