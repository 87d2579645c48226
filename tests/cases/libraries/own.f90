! files: own
! build: clang-22 -c library.c; $TYPEART --typeart-api=own.api $SOURCE library.o -o test
! run: ./test
! reports: none
! run: ./test faulty
! reports: marked
module halo
contains
  subroutine exchange(field, n, side)
    real(8) :: field(*)
    character(*) :: side
  end subroutine
end module

program model
  use halo
  implicit none
  real(8) :: field(3, 3)
  integer :: bad
  bad = command_argument_count()
  call exchange(field, 9 + bad, 'left') ! expect: buffer-overflow "halo::exchange"
  call smooth(field(2, 2), 2, 2 + bad, 3, 1d0) ! expect: buffer-overflow
  if (bad > 0) call smooth(field, 3, 3, 3, 0.5) ! expect: type-mismatch "'weight'"
  if (bad > 0) call smooth(field, 3_8, 3, 3, 1d0) ! expect: type-mismatch "'m'"
end program
