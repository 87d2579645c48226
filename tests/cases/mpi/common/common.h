/* With an argument on the command line, each OR takes its first value. */
#include <mpi.h>
#include <stdlib.h>

#define OR(wrong, right) (faulty ? (wrong) : (right))
#define WORLD MPI_COMM_WORLD
#define SELF MPI_COMM_SELF
#define IGNORE MPI_STATUS_IGNORE

static int faulty, rank;

static inline void start(int argc) {
  faulty = argc > 1;
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(WORLD, &rank);
}
