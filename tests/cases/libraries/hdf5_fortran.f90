! files: hdf5_fortran
! build: flang-22 -fPIC -c modules.f90; clang-22 -fPIC -c objects.c $(pkg-config --cflags hdf5-serial)
! build: flang-22 -shared modules.o objects.o $(pkg-config --libs hdf5-serial) -o libhdf5_fortran.so
! build: $TYPEART $SOURCE -L. -Wl,-rpath,"$PWD" -lhdf5_fortran $(pkg-config --libs hdf5-serial) -o test
! run: ./test
! reports: none
! run: ./test faulty
! reports: marked
program fields
  use h5_gen
  use h5d
  implicit none
  interface
    subroutine make_objects(dataset, floats, doubles, four) bind(C)
      integer(8) :: dataset, floats, doubles, four
    end subroutine
  end interface
  integer(8) :: dataset, floats, doubles, four, dims(1) = [6]
  real(8), allocatable, target :: field(:), part(:)
  type(c_ptr) :: address
  integer :: error, bad
  bad = command_argument_count()
  call make_objects(dataset, floats, doubles, four)
  allocate(field(6), part(4 - bad))
  call h5dwrite_rkind_8_rank_1(dataset, merge(floats, doubles, bad > 0), field, dims, error) ! expect: type-mismatch
  call h5dwrite_rkind_8_rank_1(dataset, doubles, part, dims, error, four, four) ! expect: buffer-overflow
  address = c_loc(part)
  call h5dread_ptr(dataset, doubles, address, error, file_space=four) ! expect: buffer-overflow
end program
