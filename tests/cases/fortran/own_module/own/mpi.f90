! Declares a procedure as the modules of an MPI do that Flang has built.
module mpi
  include 'mpif.h'
  integer, parameter :: built_by_flang = 1
  interface MPI_Bcast
    subroutine MPI_Bcast(buffer, count, datatype, root, comm, ierror)
      type(*) :: buffer(*)
      !dir$ ignore_tkr buffer
      integer, intent(in) :: count, datatype, root, comm
      integer, intent(out) :: ierror
    end subroutine
  end interface
end module
