// What cannot be compared gives one line and no finding, and the jobs of one folder are kept apart.
// on: openmpi mpich -O2
// files: ../mpi/common
// build: $TYPEART $SOURCE -o test
// build: $PLAIN $SOURCE -o plain
// run: RANKS=1 compared ./test : -n 1 ./plain
// stderr: typeart: note: not compared in full: 1 rank without a ledger, as from a plain build
// run: compared ./test limited
// stderr: typeart: note: not compared in full: 2 ranks with a ledger that ran out of room
// run: export TYPEART_REPORT=jobs/; ranks ./test & ranks ./test floats; wait $!; ranks ./test floats; typeart report jobs/*
// stdout: 0 errors and 0 warnings in 6 files
// run: for ledger in jobs/*.ledger; do truncate -s 700 $ledger; done; typeart report jobs
// stdout: typeart: note: not compared in full: 6 ranks with a damaged or cut ledger
// stdout: 0 errors and 0 warnings in 6 files
#include "common.h"
#include <sys/resource.h>

int main(int argc, char** argv) {
  start(argc);
  static char out[8], in[8];
  MPI_Datatype type = argc > 1 ? MPI_FLOAT : MPI_INT;
  /* As on a full disk, the file cannot grow. */
  if (argc > 1 && *argv[1] == 'l') setrlimit(RLIMIT_FSIZE, &(struct rlimit){20000, 20000});
  for (int step = 0; step < 500; step++) {
    MPI_Sendrecv(out, 1, type, 1 - rank, 0, in, 1, type, MPI_ANY_SOURCE, 0, WORLD, IGNORE);
    MPI_Bcast(in, 1, step % 2 ? type : MPI_SHORT, 0, WORLD);
  }
  return MPI_Finalize();
}
