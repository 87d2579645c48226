// An error handler throws through MPI. The send that never happened must not shift the later ones.
// on: openmpi
// files: common
// run: compared ./test
// reports: none
// stderr: typeart: note: not compared in full: 1 rank with calls that went unseen, or a cancelled send
#include "common.h"

static void raise_error(MPI_Comm*, int* code, ...) { throw *code; }

int main(int argc, char**) {
  start(argc);
  MPI_Errhandler handler;
  MPI_Comm_create_errhandler(raise_error, &handler);
  MPI_Comm_set_errhandler(WORLD, handler);
  int ints[2] = {};
  float value = 0;
  MPI_Datatype uncommitted;
  MPI_Type_contiguous(2, MPI_INT, &uncommitted);
  try {
    if (rank == 0) return MPI_Send(ints, 1, uncommitted, 1, 0, WORLD), 1;
  } catch (int) {
  }
  if (rank == 0) MPI_Send(&value, 1, MPI_FLOAT, 1, 0, WORLD);
  else MPI_Recv(&value, 1, MPI_FLOAT, 0, 0, WORLD, IGNORE);
  return MPI_Finalize();
}
