! `typeart inspect` has the name and the type of what each ALLOCATE allocates.
! build: $TYPEART -c $SOURCE -o listed.o
! run: typeart inspect listed.o | awk '$2 == "heap" { printf "%s %s; ", $3, $4 } END { print "" }'
! stdout-has: cell g%cells; short g%total; ghost g%any; char g%title; grid parts; double parts%u; cell levels%cells; double top%u; short levels%total; double named; float filled; int whole;
! run: typeart inspect listed.o | awk '/^:/ { n++ } END { print n + 0, "without a place" }'
! stdout-matches: ^0 without a place
module mesh
  type cell
    real(8) :: x
  end type
  type, extends(cell) :: ghost
    integer :: owner
  end type
  type grid
    real(8), allocatable :: u(:, :)
    type(cell), allocatable :: cells(:)
    class(cell), allocatable :: any
    integer(2), pointer :: total
    character(:), allocatable :: title
  end type
  type(grid) :: levels(3), top
contains
  subroutine fill(g, n)
    type(grid) :: g
    type(grid), allocatable :: parts(:)
    type(ghost) :: sample
    class(*), allocatable :: named(:), filled(:)
    integer, allocatable :: whole(:)
    allocate (g%cells(20), g%total)
    allocate (ghost :: g%any)
    allocate (character(n) :: g%title)
    allocate (parts(2))
    allocate (parts(n)%u(n, n))
    allocate (levels(2)%cells(1), top%u(1, 1), levels(n)%total)
    allocate (real(8) :: named(3))
    allocate (filled(3), source=1.)
    allocate (whole(3), source=1)
  end subroutine
end module
