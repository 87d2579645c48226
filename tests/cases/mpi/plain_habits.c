// What correct prebuilt libraries do: carve a work array, use the last word of a block, and reuse one buffer at once.
// on: openmpi mpich
// files: common
// build: mpicc.$MPI -O2 -DLIBRARY -fPIC -shared $SOURCE -o libsolver.so
// build: typeart-mpicc -g $FLAGS $SOURCE -L. -lsolver -Wl,-rpath,$PWD -o test
// run: ./test
// reports: none
// run: ./test faulty
// reports: marked
#include "common.h"

void pivot(double* work, int count);
void fill_ghost(int cells);
void combine(double* sum);

#ifdef LIBRARY
void pivot(double* work, int count) {
  if (MPI_Bcast((int*)(work + 2), count, MPI_INT, 0, SELF)) abort();
}

void fill_ghost(int cells) {
  double* line = calloc(cells, sizeof *line);
  MPI_Bcast(line + cells - 1, 1, MPI_DOUBLE, 0, SELF);
  free(line);
}

void combine(double* sum) {
  MPI_Request request;
  MPI_Irecv(sum, 1, MPI_DOUBLE, 0, 0, SELF, &request);
  MPI_Send(sum, 1, MPI_DOUBLE, 0, 0, SELF);
  MPI_Wait(&request, IGNORE);
}
#else
int main(int argc, char** argv) {
  start(argc);
  double work[4] = {0};
  pivot(work, OR(5, 4)); // expect: buffer-overflow
#ifdef OPEN_MPI /* MPICH refuses to copy a buffer onto itself. */
  combine(work);
#endif
  for (int step = 0; step < 4; step++) {
    double *gone = calloc(10000, sizeof *gone), *fence = calloc(10000, sizeof *fence);
    MPI_Allreduce(gone, fence, 1, MPI_DOUBLE, MPI_SUM, SELF);
    free(gone);
    fill_ghost(9003);
    free(fence);
  }
  int *counts = calloc(1, sizeof *counts), first = 0;
  if (faulty) free(counts);
  MPI_Datatype type;
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
  MPI_Type_indexed(1, &first, counts, MPI_INT, &type); // expect: use-after-free "1 displacement"
  return MPI_Finalize();
}
#endif
