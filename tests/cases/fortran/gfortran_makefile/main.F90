program main
  use grid
#ifdef NEVER
  use unused
#endif
  include 'sizes.inc'
  integer, external :: omp_get_thread_num
  integer :: threads = 0
  call visit(length, .false.)
  call visit(length, .true.)
  !$omp parallel num_threads(3) reduction(+:threads)
  threads = threads + omp_get_thread_num()
  !$omp end parallel
  print '(i0)', threads
end program
