#include "calls.h"

static void rooted(MPI_Comm group, int root, int is_root, int peers) {
  int *one = NEW(int, 2), *all = NEW(int, 2 * peers);
  float* unused = NEW(float, 1);
  int is_inter;
  MPI_Comm_test_inter(group, &is_inter);
  void* mine = is_root && is_inter ? (void*)unused : one;
  void* each = is_root ? (void*)(all + OR(1, 0)) : unused;
  int counts[] = {2, 2}, displacements[] = {2 * peers - 2, 0};
  MPI_Gather(mine, 2, MPI_INT, each, 2, MPI_INT, root, group); // expect: buffer-overflow
  MPI_Scatter(each, 2, MPI_INT, mine, 2, MPI_INT, root, group); // expect: buffer-overflow
  MPI_Gatherv(mine, 2, MPI_INT, each, is_root ? counts : NULL, displacements, MPI_INT, root, group); // expect: buffer-overflow
  MPI_Scatterv(each, counts, displacements, MPI_INT, mine, 2, MPI_INT, root, group); // expect: buffer-overflow
  MPI_Reduce(mine, is_root ? (void*)(all + OR(2 * peers - 1, 0)) : unused, 2, MPI_INT, MPI_SUM, root, group); // expect: buffer-overflow
}

void collectives(void) {
  rooted(WORLD, 1, rank == 1, 2);
  MPI_Comm across;
  MPI_Intercomm_create(SELF, 0, WORLD, other, 7, &across);
  rooted(across, rank ? MPI_ROOT : 0, rank, 1);
  int *one = NEW(int, 2), *out = NEW(int, 4), *in = NEW(int, 4), *short_in = in + OR(1, 0);
  MPI_Allgather(one, 2, MPI_INT, in + 2, 2, MPI_INT, across);
  MPI_Comm_free(&across);

  int counts[] = {2, 2}, displacements[] = {0, 2}, bytes[] = {0, 8};
  MPI_Request request;
  MPI_Allgather(MPI_IN_PLACE, 9, MPI_DOUBLE, short_in, 2, MPI_INT, WORLD); // expect: buffer-overflow
  MPI_Iallgatherv(one, 2, MPI_INT, short_in, counts, displacements, MPI_INT, WORLD, &request); // expect: buffer-overflow
  MPI_Wait(&request, IGNORE);
  MPI_Alltoall(out + OR(1, 0), 2, MPI_INT, in, 2, MPI_INT, WORLD); // expect: buffer-overflow
  MPI_Alltoallv(MPI_IN_PLACE, NULL, NULL, MPI_INT, short_in, counts, displacements, MPI_INT, WORLD); // expect: buffer-overflow
  MPI_Datatype types[] = {MPI_INT, OR(MPI_FLOAT, MPI_INT)}, own[] = {types[rank], types[rank]};
  MPI_Alltoallw(out, counts, bytes, types, unknown(), counts, bytes, own, WORLD); // expect: type-mismatch
  MPI_Datatype ints[] = {MPI_INT, MPI_INT};
  MPI_Alltoallw(out, counts, OR(displacements, bytes), ints, in, counts, bytes, ints, WORLD); // expect: type-mismatch
  MPI_Iallreduce(out, in, 4, OR(MPI_UNSIGNED, MPI_INT), MPI_SUM, WORLD, &request); // expect: signedness
  MPI_Wait(&request, IGNORE);
  MPI_Scan(out, short_in, 4, MPI_INT, MPI_SUM, WORLD); // expect: buffer-overflow
  MPI_Exscan(out, rank ? in : one, 4, MPI_INT, MPI_SUM, WORLD);
  MPI_Reduce_scatter(out + OR(1, 0), one, counts, MPI_INT, MPI_SUM, WORLD); // expect: buffer-overflow
  MPI_Reduce_scatter(out, one + OR(1, 0), counts, MPI_INT, MPI_SUM, WORLD); // expect: buffer-overflow
  MPI_Reduce_scatter_block(MPI_IN_PLACE, OR(one, in), 2, MPI_INT, MPI_SUM, WORLD); // expect: buffer-overflow
  MPI_Reduce_local(out, short_in, 4, MPI_INT, MPI_SUM); // expect: buffer-overflow
}

void neighbourhoods(void) {
  int *one = NEW(int, 1), *two = NEW(int, 2), size = 2, periodic = 0, ones[] = {1, 1};
  MPI_Comm line, arrow, graph;
  MPI_Cart_create(WORLD, 1, &size, &periodic, 0, &line);
  /* Rank 1 has no neighbour for the second slot. */
  MPI_Neighbor_allgather(one, 1, MPI_INT, rank ? two + 1 : two, 1, MPI_INT, line);
  MPI_Neighbor_alltoall(unknown(), 2, MPI_INT, OR(NEW(int, 3), NEW(int, 4)), 2, MPI_INT, line); // expect: buffer-overflow
  MPI_Aint bytes[] = {0, OR(8, 4)};
  MPI_Datatype types[] = {MPI_INT, MPI_INT};
  MPI_Neighbor_alltoallw(two, ones, bytes, types, unknown(), ones, bytes, types, line); // expect: buffer-overflow
  MPI_Comm_free(&line);

  /* Rank 0 only sends, and rank 1 only receives. */
  MPI_Dist_graph_create_adjacent(WORLD, rank, &other, ones, !rank, &other, ones, MPI_INFO_NULL, 0, &arrow);
  MPI_Neighbor_allgather(rank ? one : two, 2, MPI_INT, rank ? two + OR(1, 0) : one, 2, MPI_INT, arrow); // expect: buffer-overflow
  MPI_Comm_free(&arrow);

#ifndef OPEN_MPI /* It crashes on such a graph. */
  int ranks[] = {other, MPI_PROC_NULL};
  MPI_Dist_graph_create_adjacent(WORLD, 2, ranks, ones, 2, ranks, ones, MPI_INFO_NULL, 0, &graph);
  MPI_Neighbor_allgatherv(one, 1, MPI_INT, two, ones, (int[]){OR(2, 1), -1}, MPI_INT, graph); // expect if mpi4: buffer-overflow
  MPI_Comm_free(&graph);
#endif

  int ends[] = {1, 2}, edges[] = {1, 0}, at[] = {OR(2, 1)};
  MPI_Graph_create(WORLD, 2, ends, edges, 0, &graph);
  MPI_Neighbor_allgatherv(one, 1, MPI_INT, two, ones, at, MPI_INT, graph); // expect: buffer-overflow
  MPI_Comm_free(&graph);
}
