! What the runtime knows about each kind of Fortran's memory.
! variant: -O2 -g -fstack-arrays
! files: parts
! build: typeart-clang -std=c23 -c holds.c; $TYPEART -fopenmp model.f90 $SOURCE holds.o -o test
! run: ./test
! passes: 1
#define HOLDS(x, answer) call holds(x, answer // achar(0), __LINE__)
#define AT(address, answer) call holds_at(address, answer // achar(0), __LINE__)
module cases
  use iso_c_binding
  use model
  implicit none
  interface
    subroutine holds(x, answer, line) bind(c)
      type(*) :: x(*)
      !dir$ ignore_tkr x
      character :: answer(*)
      integer, value :: line
    end subroutine
    integer function finish() bind(c)
    end function
  end interface
contains
  subroutine holds_at(address, answer, line)
    type(c_ptr) :: address
    character(*) :: answer
    integer :: line
    character, pointer :: bytes(:)
    call c_f_pointer(address, bytes, [1])
    call holds(bytes, answer, line)
  end subroutine

  subroutine through_dummy(first)
    !dir$ ignore_tkr first
    integer :: first
    HOLDS(first, "5 x float")
  end subroutine

  subroutine locals(n, gone)
    integer :: n, whole(2), scalar
    type(c_ptr) :: gone
    real :: only_passed(5), shared(4)
    real(8), target :: automatic(2, n), deep(1000 * n)
    character(len=n) :: text
    character(len=3) :: words(2)
    logical :: flags(2)
    logical(1) :: small
    complex :: waves(2)
    real(10) :: wide
    type(ion) :: charged(2)
    type(tree) :: root
    integer, save :: kept(3)
    equivalence (whole, shared(2))
    call through_dummy(only_passed)
    HOLDS(scalar, "1 x int")
    HOLDS(automatic(1, 2), "18 x double")
    HOLDS(text, "10 x char")
    HOLDS(words, "6 x char")
    HOLDS(flags, "2 x logical(4)")
    HOLDS(small, "1 x bool")
    HOLDS(waves, "2 x float complex")
    HOLDS(wide, "1 x long double")
    HOLDS(charged, "2 x ion")
    HOLDS(charged(2)%id, "1 x int")
    HOLDS(charged(2)%charge, "1 x float")
    HOLDS(root%phase, "1 x double complex")
    HOLDS(kept, "3 x int")
    HOLDS(whole, "12 bytes")
    block
      integer(2) :: inner(n)
      HOLDS(inner, "10 x short")
    end block
    associate (depth => root%depth)
      HOLDS(depth, "1 x tree")
    end associate
    HOLDS(deep, "10000 x double")
    gone = c_loc(deep)
  end subroutine

  subroutine statics
    integer :: integers(4), steps, alias(2)
    real(8) :: limits(2)
    real :: few(2), mixed(4)
    common /disputed/ integers
    common /agreed/ limits, steps
    common /overlaid/ mixed
    common few
    real :: saved(3) = 1
    integer :: bits(2)
    equivalence (alias, mixed(2)), (bits, saved(2))
    HOLDS(field(1, -1), "11 x double")
    associate (first => fixed(1))
      HOLDS(first, "2 x particle")
    end associate
    HOLDS(limits, "1 x /agreed/")
    HOLDS(limits(2), "1 x double")
    HOLDS(steps, "1 x int")
    HOLDS(integers, "16 bytes")
    HOLDS(alias, "12 bytes")
    HOLDS(few(2), "7 x float")
    HOLDS(weights, "8 bytes")
    HOLDS(saved(2), "8 bytes")
  end subroutine

  function squares(n)
    integer :: n, i
    integer, allocatable :: squares(:)
    squares = [(i * i, i = 1, n)]
  end function

  subroutine allocatables(n, gone)
    integer :: n, status, i
    type(c_ptr) :: gone
    real, allocatable, target :: grid(:, :), moved(:, :), scoped(:)
    integer, allocatable :: list(:), single
    logical, allocatable :: mask(:)
    complex(8), pointer :: waves(:)
    character(:), allocatable :: text
    class(particle), allocatable :: dynamic(:)
    class(*), allocatable :: anything
    type(tree) :: root
    type(c_ptr) :: earlier
    allocate (grid(-1:1, n), single, mask(n), waves(n), offsets(n), cloud(n), scoped(n))
    HOLDS(grid, "30 x float")
    HOLDS(single, "1 x int")
    HOLDS(mask, "10 x logical(4)")
    AT(c_loc(waves(2)), "9 x double complex")
    HOLDS(offsets, "10 x long int")
    HOLDS(cloud, "10 x particle")
    HOLDS(cloud(2)%position(2), "2 x double")
    allocate (grid(1, 1), stat=status)
    HOLDS(grid, "30 x float")
    call move_alloc(grid, moved)
    HOLDS(moved, "30 x float")
    allocate (grid, source=moved(:, :2))
    HOLDS(grid, "6 x float")
    earlier = c_loc(moved)
    deallocate (moved)
    AT(earlier, "unknown")
    earlier = c_loc(waves)
    deallocate (waves)
    AT(earlier, "unknown")

    list = squares(n)
    HOLDS(list, "10 x int")
    list = list + 1
    HOLDS(list, "10 x int")
    do i = 1, 2
      list = [list, i]
    end do
    HOLDS(list, "12 x int")
    HOLDS(list(::2), "6 x int")
    text = repeat("ab", n)
    HOLDS(text, "20 x char")

    allocate (root%children(2), root%leaves(3))
    allocate (root%children(2)%weights(2, 2))
    HOLDS(root%children, "2 x tree")
    HOLDS(root%leaves, "3 x particle")
    HOLDS(root%children(2)%weights, "4 x float")
    allocate (ion :: dynamic(2))
    select type (dynamic)
    type is (ion)
      HOLDS(dynamic, "2 x ion")
    end select
    anything = 1d0
    select type (anything)
    type is (real(8))
      HOLDS(anything, "1 x double")
    end select
    gone = c_loc(scoped)
  end subroutine

  subroutine threads(n)
    integer :: n
    real :: own(3)
    integer, allocatable :: list(:)
    !$omp parallel num_threads(2) private(list)
    allocate (list(n))
    HOLDS(list, "10 x int")
    HOLDS(own, "3 x float")
    !$omp end parallel
  end subroutine
end module

program types
  use cases
  type(c_ptr) :: gone
  integer, volatile :: ten = 10
  real :: large(1000)
  HOLDS(large, "1000 x float")
  call locals(ten, gone)
  AT(gone, "unknown")
  call statics
  call allocatables(ten, gone)
  AT(gone, "unknown")
  call threads(ten)
  if (finish() /= 0) error stop
end program
