// One call in the middle of a long run is wrong. The ledgers stay small, also with a new tag in each step.
// on: openmpi mpich -O2
// files: ../mpi/common
// run: KEEP=kept compared ./test
// reports: none
// run: KEEP=kept compared ./test faulty
// reports: marked
// status: 1
// run: find kept -name '*.ledger' -size -6M | wc -l
// stdout: 4
#include "common.h"

/* Raw storage agrees with any call, so only the ranks can disagree. */
static char out[4096], in[4096];
#define TYPE OR(MPI_FLOAT, MPI_INT)

int main(int argc, char** argv) {
  start(argc);
  /* Bytes and empty messages fit anything, and must not blunt the rest. */
  MPI_Bcast(in, 1, MPI_BYTE, 0, WORLD);
  MPI_Sendrecv(out, 0, MPI_INT, 1 - rank, 0, in, 0, MPI_INT, 1 - rank, 0, WORLD, IGNORE);
  for (int step = 0; step < 60000; step++) {
    MPI_Datatype type = step == 30000 && rank ? TYPE : MPI_INT;
    MPI_Bcast(in, 1, type, 0, WORLD); // expect: rank-mismatch
    MPI_Sendrecv(out, 1, MPI_INT, 1 - rank, 0, in, 1, type, 1 - rank, 0, WORLD, IGNORE); // expect: rank-mismatch
    MPI_Sendrecv(out, 1, MPI_INT, 1 - rank, 1 + step, in, 1, type, 1 - rank, 1 + step, WORLD, IGNORE); // expect: rank-mismatch
  }
  return MPI_Finalize();
}
