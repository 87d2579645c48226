// The target's side of a one-sided call is held against that rank's window.
// on: openmpi mpich
// files: ../mpi/common
// run: compared ./test
// reports: none
// run: compared ./test faulty
// reports: marked
// status: 1
#include "common.h"

int main(int argc, char** argv) {
  start(argc);
  static char raw[64];
  double cells[8], *allocated;
  MPI_Win window, second;
  MPI_Win_create(cells, rank ? 4 * sizeof(double) : 0, rank ? sizeof(double) : 1, MPI_INFO_NULL, WORLD, &window);
  MPI_Win_allocate(8 * sizeof(double), 1, MPI_INFO_NULL, WORLD, &allocated, &second);
  MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN);
  MPI_Win_fence(0, window);
  MPI_Win_fence(0, second);
  if (rank == 0) {
    for (int at = 0; at < OR(5, 4); at++) MPI_Get(raw + 8 * at, 1, MPI_DOUBLE, 1, at, 1, MPI_DOUBLE, window); // expect: buffer-overflow "needs 40 bytes of the window of rank 1, but that has only 32" "'cells' is 8 x double"
    MPI_Put(raw + 40, 1, OR(MPI_LONG, MPI_DOUBLE), 1, 56, 1, OR(MPI_LONG, MPI_DOUBLE), second); // expect: type-mismatch "uses MPI_LONG in the window of rank 1, but that holds double"
    MPI_Put(raw + 48, 8, MPI_BYTE, 1, 0, 8, MPI_BYTE, second);
  }
  MPI_Win_fence(0, second);
  MPI_Win_fence(0, window);
  MPI_Win_free(&window);
  MPI_Win_free(&second);
  return MPI_Finalize();
}
