module pool
  use iso_c_binding
  implicit none
  type cell
    integer :: id, owner
  end type
contains
  function block() result(address)
    type(c_ptr) :: address
    real(4), pointer :: storage(:)
    allocate(storage(64))
    address = c_loc(storage)
  end function

  subroutine get(work)
    real(8), pointer, intent(out) :: work(:)
    call c_f_pointer(block(), work, [32])
  end subroutine
end module
