module grid
contains
  ! Prints what its variables hold at first, and leaves other values on the stack.
  subroutine visit(n, prints)
    logical :: prints
    integer :: counter, fixed(50), automatic(n)
    if (prints) write (*, '(3(i0, 1x))', advance='no') counter, sum(fixed), sum(automatic)
    counter = 5
    fixed = 6
    automatic = 7
    call keep(fixed, automatic)
  end subroutine
end module

subroutine keep(a, b)
  integer :: a(50), b(*)
  a(1) = b(1)
end subroutine
