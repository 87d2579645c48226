// Jobs that hang or abort. The ledgers still tell what went wrong, and how each rank stood.
// on: openmpi mpich -g
// files: ../mpi/common
// run: compared ./test
// reports: none
// run: LIMIT=5 RANKS=3 compared ./test hang
// reports: marked hang
// status: 124
// stderr-has: cut_short.c:28:20: note: rank 2 stood in MPI_Comm_dup
// stderr-has: note: ranks 0-1 stood in MPI_Recv
// stderr-has: cut_short.c:27:20: note: rank 1 never received this MPI_Send of rank 0 with tag 4
// stderr-has: was ended after 5 s
// run: compared ./test abort || exit 1
// reports: marked abort
// status: 1
// stderr-has: note: rank 1 stood in MPI_Recv
#include "common.h"

static char out[64], in[64];

int main(int argc, char** argv) {
  start(argc);
  MPI_Comm copy;
  MPI_Request request;
  int hangs = faulty && *argv[1] == 'h';
  if (hangs) {
    if (rank == 0) MPI_Send(out, 1, MPI_INT, 1, 4, WORLD);
    if (rank == 2) MPI_Comm_dup(WORLD, &copy); // expect if hang: rank-mismatch "MPI_Comm_dup on rank 2 meets MPI_Ibarrier on ranks 0-1"
    MPI_Ibarrier(WORLD, &request);
    MPI_Recv(in, 1, MPI_INT, 2, 0, WORLD, IGNORE);
  }
  if (rank == 0) MPI_Send(out, 8, MPI_INT, 1, 0, WORLD);
  else MPI_Recv(in, OR(4, 8), MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, IGNORE); // expect if abort: rank-mismatch "which is longer"
  // Open MPI's launcher now and then hangs or crashes if a rank aborts while another is in MPI_Finalize.
  MPI_Barrier(WORLD);
  return MPI_Finalize();
}
