! build: $TYPEART -I/usr/include $SOURCE -lnetcdff -o test
! run: ./test
! reports: none
! run: ./test faulty
! reports: marked
program heights
  implicit none
  include 'netcdf.inc'
  integer :: file, axes(2), height, status, bad
  real(8), allocatable :: tile(:, :)
  real(4) :: single(40)
  bad = command_argument_count()
  status = nf_create('test.nc', nf_clobber, file)
  status = nf_def_dim(file, 'x', 5, axes(1))
  status = nf_def_dim(file, 'y', 2, axes(2))
  status = nf_def_var(file, 'height', nf_double, 2, axes, height)
  single = 0
  allocate(tile(5 - bad, 2), source=0d0)
  status = nf_put_att_double(file, height, 'range', nf_double, 10, tile) ! expect: buffer-overflow
  status = nf_enddef(file)
  status = nf_put_vara_double(file, height, [1, 1], [5, 2], tile) ! expect: buffer-overflow
  status = nf_get_var_real(file, height, single)
  if (bad > 0) status = nf_get_var_double(file, height, single) ! expect: type-mismatch
  if (nf_get_vara_double(file, height, [1, 1], [2, 5], single) == nf_noerr) error stop
  if (nf_close(file) /= nf_noerr) error stop
end program
