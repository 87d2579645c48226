/* A benchmark, not a test: prints the time of a call that is correct, and of one that repeats a finding, in nanoseconds
   and by the depth of the stack. Run it as one process. */
#include <mpi.h>
#include <stdio.h>

enum { CALLS = 1000, ROUNDS = 300 };

static double field[4];
static MPI_Datatype type;
static volatile int sink;

__attribute__((noinline)) static double best(void) {
  double least = 1e9;
  for (int round = 0; round < ROUNDS; round++) {
    double start = MPI_Wtime();
    for (int call = 0; call < CALLS; call++) MPI_Bcast(field, 4, type, 0, MPI_COMM_SELF);
    double each = (MPI_Wtime() - start) * 1e9 / CALLS;
    if (each < least) least = each;
  }
  return least;
}

__attribute__((noinline)) static double below(int depth) {
  double time = depth > 1 ? below(depth - 1) : best();
  sink++;
  return time;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  for (int depth = 4; depth <= 256; depth *= 4) {
    type = MPI_DOUBLE;
    double correct = below(depth);
    type = MPI_FLOAT;
    printf("depth %3d: correct %4.0f, repeat %4.0f\n", depth, correct, below(depth));
  }
  MPI_Finalize();
}
