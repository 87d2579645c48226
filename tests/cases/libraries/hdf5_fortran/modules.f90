! Stands in for the modules of an HDF5 that Flang has built. Its procedures have the real ones' names and arguments.
module h5_gen
contains
  subroutine h5dwrite_rkind_8_rank_1(dataset, type, buf, dims, error, memory_space, file_space, properties)
    integer(8) :: dataset, type, dims(*)
    real(8) :: buf(dims(1))
    integer :: error
    integer(8), optional :: memory_space, file_space, properties
    error = 0
  end subroutine
end module

module h5d
  use iso_c_binding
contains
  subroutine h5dread_ptr(dataset, type, buf, error, memory_space, file_space, properties)
    integer(8) :: dataset, type
    type(c_ptr) :: buf
    integer :: error
    integer(8), optional :: memory_space, file_space, properties
    error = 0
  end subroutine
end module
