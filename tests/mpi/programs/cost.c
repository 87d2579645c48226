/* A benchmark, not a test: prints what the checks add to a call, in nanoseconds. Each call is timed under its
   MPI_ name, which is checked, and under its PMPI_ name, which is not. Run it as one process. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { CALLS = 1000, ROUNDS = 1000, CELLS = 1 << 20 };

#define BEST(result, statement)                                                                              \
  do {                                                                                                       \
    double start = MPI_Wtime();                                                                              \
    for (int call = 0; call < CALLS; call++) statement;                                                      \
    double each = (MPI_Wtime() - start) * 1e9 / CALLS;                                                       \
    if (each < result) result = each;                                                                        \
  } while (0)

#define COMPARE(label, checked, plain)                                                                       \
  do {                                                                                                       \
    double with = 1e9, without = 1e9;                                                                        \
    for (int round = 0; round < ROUNDS; round++) {                                                           \
      BEST(with, checked);                                                                                   \
      BEST(without, plain);                                                                                  \
    }                                                                                                        \
    printf("%-44s %5.0f\n", label, with - without);                                                          \
  } while (0)

#define CALL(label, name, ...) COMPARE(label, MPI_##name(__VA_ARGS__), PMPI_##name(__VA_ARGS__))
#define SELF MPI_COMM_SELF
#define SEND(P, Q)                                                                                           \
  (P##Isend(field, 1, MPI_DOUBLE, 0, 0, SELF, &request),                                                     \
   PMPI_Recv(local, 1, MPI_DOUBLE, 0, 0, SELF, MPI_STATUS_IGNORE), Q##Wait(&request, MPI_STATUS_IGNORE))

struct point { double x, y; int id; };

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  double *field = calloc(CELLS, sizeof *field), local[4] = {0};
  struct point* points = calloc(CELLS, sizeof *points);
  MPI_Request request;
  MPI_Datatype point;
  MPI_Type_create_struct(2, (int[]){2, 1}, (MPI_Aint[]){0, 16}, (MPI_Datatype[]){MPI_DOUBLE, MPI_INT}, &point);
  MPI_Type_commit(&point);

  CALL("MPI_Bcast, doubles on the stack", Bcast, local, 4, MPI_DOUBLE, 0, SELF);
  CALL("MPI_Bcast, a million doubles on the heap", Bcast, field, CELLS, MPI_DOUBLE, 0, SELF);
  CALL("MPI_Bcast, a member of a struct", Bcast, &points[1000].id, 1, MPI_INT, 0, SELF);
  CALL("MPI_Allreduce, two buffers", Allreduce, field, local, 1, MPI_DOUBLE, MPI_SUM, SELF);
  CALL("MPI_Gather, two buffers", Gather, local, 1, MPI_DOUBLE, field, 1, MPI_DOUBLE, 0, SELF);
  COMPARE("MPI_Isend from the heap", SEND(MPI_, PMPI_), SEND(PMPI_, PMPI_));
  COMPARE("The same and its MPI_Wait, together", SEND(MPI_, MPI_), SEND(PMPI_, PMPI_));
  CALL("MPI_Bcast, a million of a struct datatype", Bcast, points, CELLS, point, 0, SELF);
  MPI_Type_free(&point);
  return MPI_Finalize();
}
