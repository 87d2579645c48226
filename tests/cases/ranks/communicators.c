// Each communicator has streams of its own, however it was made.
// on: openmpi mpich
// on: abi -O2
// files: ../mpi/common
// run: RANKS=4 compared ./test
// reports: none
// run: RANKS=4 compared ./test faulty
// reports: marked
// status: 1
#include "common.h"

/* Raw storage agrees with any call, so only the ranks can disagree. */
static char out[4096], in[4096];
#define TYPE OR(MPI_FLOAT, MPI_INT)

/* Two types with one tag, so that mixing up two communicators shows. */
#define EXCHANGE(comm, peer) \
  MPI_Sendrecv(out, 1, __LINE__ % 2 ? MPI_INT : MPI_SHORT, peer, 0, in, 2, OR(MPI_FLOAT, __LINE__ % 2 ? MPI_INT : MPI_SHORT), peer, 0, comm, IGNORE)

int main(int argc, char** argv) {
  start(argc);
  MPI_Comm copy, halves, bridge, other, merged, chosen, ring, late;
  MPI_Group all, pair;
  MPI_Request request;
  MPI_Comm_dup(WORLD, &copy);
  EXCHANGE(copy, rank ^ 1); // expect: rank-mismatch "4 times on ranks 0-3"
  MPI_Comm_split(copy, rank % 2, -rank, &halves);
  EXCHANGE(halves, rank / 2); // expect: rank-mismatch "on rank 0 expects 2 x MPI_FLOAT, but rank 2"
  MPI_Bcast(in, 1 + rank % 2, MPI_INT, rank % 2, halves);
  MPI_Intercomm_create(halves, 0, WORLD, 3 - rank % 2, 5, &bridge);
  EXCHANGE(bridge, 1 - rank / 2); // expect: rank-mismatch "4 times"
  MPI_Bcast(in, 1, rank == 1 ? TYPE : MPI_INT, rank % 2 ? 0 : rank == 2 ? MPI_ROOT : MPI_PROC_NULL, bridge); // expect: rank-mismatch "on rank 1 has"
  MPI_Allgather(out, 1 + rank % 2, MPI_INT, in, 2 - rank % 2, MPI_INT, bridge);
  MPI_Comm_split(bridge, rank / 2, 0, &other);
  EXCHANGE(other, 0); // expect: rank-mismatch "4 times"
  MPI_Intercomm_merge(bridge, rank % 2, &merged);
  MPI_Allreduce(out, in, 1, MPI_INT, rank ? MPI_SUM : OR(MPI_MIN, MPI_SUM), merged); // expect: rank-mismatch

  MPI_Comm_group(WORLD, &all);
  MPI_Group_incl(all, 2, (int[]){rank & 2, rank | 1}, &pair);
  MPI_Comm_create_group(WORLD, pair, 0, &chosen);
  EXCHANGE(chosen, 1 - rank % 2); // expect: rank-mismatch "4 times"
  MPI_Comm_free(&copy);
  MPI_Comm_idup(WORLD, &late, &request);
  MPI_Wait(&request, IGNORE);
  EXCHANGE(late, rank ^ 2); // expect: rank-mismatch "4 times"
  int before = (rank + 3) % 4, after = (rank + 1) % 4;
  MPI_Dist_graph_create_adjacent(WORLD, 1, &before, MPI_UNWEIGHTED, 1, &after, MPI_UNWEIGHTED, MPI_INFO_NULL, 0, &ring);
  MPI_Neighbor_allgatherv(out, 1 + rank, MPI_INT, in, (int[]){1 + before + (faulty && !rank)}, (int[]){0}, MPI_INT, ring); // expect: rank-mismatch "than rank 3 sends"
  return MPI_Finalize();
}
