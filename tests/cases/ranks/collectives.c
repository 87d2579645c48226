// One of three ranks differs from the others in each collective.
// on: openmpi mpich
// on: abi -O2
// files: ../mpi/common
// run: RANKS=3 compared ./test
// reports: none
// run: RANKS=3 compared ./test faulty
// reports: marked
// status: 1
#include "common.h"

/* Raw storage agrees with any call, so only the ranks can disagree. */
static char out[4096], in[4096];
#define TYPE OR(MPI_FLOAT, MPI_INT)
#define ODD(wrong, right) (rank == 2 ? OR(wrong, right) : (right))

int main(int argc, char** argv) {
  start(argc);
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
  MPI_Request request;
  int ones[] = {1, 1, 1}, places[] = {0, 4, 8}, bytes[] = {0, 16, 32};
  MPI_Bcast(in, 2, ODD(MPI_FLOAT, MPI_INT), 0, WORLD); // expect: rank-mismatch "on rank 2 has 2 x MPI_FLOAT, but 2 x MPI_INT on ranks 0-1"
  MPI_Bcast(in, rank ? 8 : 1, rank ? MPI_BYTE : MPI_2INT, 0, WORLD);
  MPI_Bcast(in, 0, MPI_INT, ODD(1, 0), WORLD); // expect: rank-mismatch "has the root 1, but 0"
  MPI_Iallreduce(out, in, 1, MPI_INT, ODD(MPI_MAX, MPI_SUM), WORLD, &request); // expect: rank-mismatch "reduces with MPI_MAX, but with MPI_SUM"
  MPI_Wait(&request, IGNORE);
  MPI_Gather(rank ? out : MPI_IN_PLACE, rank ? 2 : 0, ODD(MPI_UNSIGNED, MPI_INT), in, rank ? 0 : 1, MPI_2INT, 0, WORLD); // expect: signedness
  MPI_Exscan(MPI_IN_PLACE, in, 1, MPI_INT, MPI_SUM, WORLD);
  MPI_Reduce_scatter(out, in, (int[]){1, 2, 3}, MPI_INT, MPI_SUM, WORLD);
  MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in, (int[]){1, 2, 3}, places, MPI_INT, WORLD);
  MPI_Alltoallv(MPI_IN_PLACE, NULL, NULL, MPI_DATATYPE_NULL, in, ones, places, MPI_INT, WORLD);
  MPI_Scatterv(out, ones, places, MPI_INT, in, 1, ODD(MPI_FLOAT, MPI_INT), 0, WORLD); // expect: rank-mismatch "on rank 2 expects MPI_FLOAT, but gets MPI_INT"
  MPI_Gatherv(out, 1, MPI_INT, in, ones, places, rank ? MPI_INT : OR(MPI_UNSIGNED, MPI_INT), 0, WORLD); // expect: signedness "expects MPI_UNSIGNED"
  MPI_Datatype ints[] = {MPI_INT, MPI_INT, MPI_INT}, first[] = {ODD(MPI_FLOAT, MPI_INT), MPI_INT, MPI_INT};
  MPI_Alltoallw(out, ones, bytes, ints, in, ones, bytes, first, WORLD); // expect: rank-mismatch "other types"

  MPI_Comm line;
  MPI_Cart_create(WORLD, 1, (int[]){3}, (int[]){0}, 0, &line);
  MPI_Neighbor_allgather(out, 1, MPI_INT, in, ODD(2, 1), MPI_INT, line); // expect: rank-mismatch "on rank 2 expects 4 bytes more than rank 1 sends"
  MPI_Gatherv(out, ODD(1, 2), MPI_INT, in, (int[]){2, 2, 2}, places, MPI_INT, 0, WORLD); // expect: rank-mismatch "on rank 0 expects 4 bytes more than rank 2 sends"
  MPI_Scatter(out, 1, MPI_INT, in, ODD(2, 1), MPI_INT, 0, WORLD); // expect: rank-mismatch "has 2 x MPI_INT, but 1 x MPI_INT"
  if (rank != 2 && faulty) MPI_Bcast(in, 0, MPI_INT, 0, line); // expect: rank-mismatch "is never called by rank 2"
  return MPI_Finalize();
}
