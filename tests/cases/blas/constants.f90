! Constants and arrays of the wrong kind, which an implicit interface lets through.
! build: $TYPEART -w $SOURCE -lopenblas -o test
! run: ./test
! reports: none
! run: ./test faulty
! reports: marked
program constants
  real(8) :: a(2,2) = 1, x(2) = 1, y(2) = 1, w(2), z(2,2), work(60)
  real :: single(4) = 1
  integer :: found, support(4), iwork(20), info
  integer(8) :: pivots(2)
  call dgemv('N', 2, 2, 1d0, a, 2, x, 1, 0d0, y, 1)
  ! With range 'A' the bounds are not read.
  call dsyevr('V', 'A', 'U', 2, a, 2, 0, 0, 0., 0., 0d0, found, w, z, 2, support, work, 60, iwork, 20, info)
  call dgetrf(2, 2, z, 2, iwork, info)
  if (command_argument_count() > 0) then
    call dgemv('N', 2, 2, 1.0, a, 2, x, 1, 0d0, y, 1) ! expect: type-mismatch "'alpha'"
    call dscal(2_8, 2d0, x, 1) ! expect: type-mismatch "'n'" "integers of 32 bits"
    call dcopy(2, single, 1, y, 1) ! expect: type-mismatch "'x'"
    call dgetrf(2, 2, z, 2, pivots, info) ! expect: type-mismatch "'ipiv'"
  end if
end program
