! Types and variables that other files use.
module model
  implicit none
  type particle
    real(8) :: position(3)
    integer :: id
  end type
  type, extends(particle) :: ion
    real :: charge
  end type
  type tree
    integer(2) :: depth
    real, allocatable :: weights(:, :)
    type(tree), allocatable :: children(:)
    type(particle), pointer :: leaves(:) => null()
    complex(8) :: phase
  end type
  real(8) :: field(0:3, -1:1)
  type(particle) :: fixed(2)
  type(particle), allocatable :: cloud(:)
  integer(8), allocatable :: offsets(:)
  real :: weights(2) = 1, same(2)
  equivalence (weights, same)
end module

subroutine declares_blocks
  real :: reals(4), more(8)
  integer :: renamed
  real(8) :: limits(2)
  common /disputed/ reals
  common /agreed/ limits, renamed
  common more
  reals = 0; renamed = 0; more = 0
end subroutine
