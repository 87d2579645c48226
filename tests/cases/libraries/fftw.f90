! build: $TYPEART -I/usr/include $SOURCE -lfftw3 -o test
! run: ./test
! reports: none
! run: ./test faulty
! reports: marked
program spectra
  use iso_c_binding
  implicit none
  include 'fftw3.f03'
  integer(8) :: old
  type(c_ptr) :: plan
  real(8), allocatable :: field(:, :)
  complex(8), allocatable :: spectrum(:, :)
  real(c_double), pointer :: line(:)
  integer :: bad
  bad = command_argument_count()
  ! The first dimension is the one that is halved.
  allocate(field(6, 4 - bad), source=0d0)
  allocate(spectrum(4, 4))
  call dfftw_plan_dft_r2c_2d(old, 6, 4, field, spectrum, FFTW_ESTIMATE)
  call dfftw_execute_dft_r2c(old, field, spectrum) ! expect: buffer-overflow "24 x double"
  call dfftw_destroy_plan(old)
  call c_f_pointer(fftw_alloc_real(int(4 - bad, c_size_t)), line, [4])
  plan = fftw_plan_dft_r2c_1d(4, line, spectrum, FFTW_MEASURE) ! expect: buffer-overflow
end program
