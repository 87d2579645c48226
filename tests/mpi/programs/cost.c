/* A benchmark, not a test: prints the least time of each call, in nanoseconds. scripts/bench-mpi compares the builds.
   One process times calls on MPI_COMM_SELF, and two time a ping-pong. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { ROUNDS = 200, CELLS = 1 << 20, PENDING = 100000 };

#define TIME(label, calls, statement)                                                                        \
  do {                                                                                                       \
    double best = 1e9;                                                                                       \
    for (int round = 0; round < ROUNDS; round++) {                                                           \
      double start = MPI_Wtime();                                                                            \
      for (int call = 0; call < calls; call++) statement;                                                    \
      double each = (MPI_Wtime() - start) * 1e9 / calls;                                                     \
      if (each < best) best = each;                                                                          \
    }                                                                                                        \
    if (rank == 0) printf("%.0f %s\n", best, label);                                                         \
  } while (0)

#define SELF MPI_COMM_SELF
#define IGNORE MPI_STATUS_IGNORE

struct point { double x, y; int id; };

static int rank;

static void send_to_self(double* from, double* to) {
  MPI_Request request;
  MPI_Isend(from, 1, MPI_DOUBLE, 0, 0, SELF, &request);
  MPI_Recv(to, 1, MPI_DOUBLE, 0, 0, SELF, IGNORE);
  MPI_Wait(&request, IGNORE);
}

static void ping_pong(double* data) {
  if (rank == 0) MPI_Send(data, 1, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD);
  MPI_Recv(data, 1, MPI_DOUBLE, 1 - rank, 0, MPI_COMM_WORLD, IGNORE);
  if (rank == 1) MPI_Send(data, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD);
}

static void time_calls(double* field) {
  double local[4] = {0};
  struct point* points = calloc(CELLS, sizeof *points);
  MPI_Datatype point;
  MPI_Type_create_struct(2, (int[]){2, 1}, (MPI_Aint[]){0, 16}, (MPI_Datatype[]){MPI_DOUBLE, MPI_INT}, &point);
  MPI_Type_commit(&point);
  TIME("MPI_Bcast, doubles on the stack", 1000, MPI_Bcast(local, 4, MPI_DOUBLE, 0, SELF));
  TIME("MPI_Bcast, a million doubles on the heap", 1000, MPI_Bcast(field, CELLS, MPI_DOUBLE, 0, SELF));
  TIME("MPI_Bcast, a member of a struct", 1000, MPI_Bcast(&points[1000].id, 1, MPI_INT, 0, SELF));
  TIME("MPI_Bcast, a million of a struct datatype", 1000, MPI_Bcast(points, CELLS, point, 0, SELF));
  TIME("MPI_Allreduce, two buffers", 1000, MPI_Allreduce(field, local, 1, MPI_DOUBLE, MPI_SUM, SELF));
  TIME("MPI_Isend, MPI_Recv and MPI_Wait", 1000, send_to_self(field, local));

  MPI_Comm other;
  MPI_Comm_dup(SELF, &other);
  MPI_Request* pending = malloc(PENDING * sizeof *pending);
  /* Each is matched at once, since MPICH would search all open ones for each message. */
  for (int at = 0; at < PENDING; at++) {
    MPI_Irecv(field + 1 + at, 1, MPI_DOUBLE, 0, 1, other, pending + at);
    MPI_Send(local, 1, MPI_DOUBLE, 0, 1, other);
  }
  TIME("The same, while 100,000 requests await their wait", 1000, send_to_self(field, local));
  MPI_Waitall(PENDING, pending, MPI_STATUSES_IGNORE);
  MPI_Type_free(&point);
}

int main(int argc, char** argv) {
  int size;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  double* field = calloc(CELLS, sizeof *field);
  if (size == 1) time_calls(field);
  else TIME("A round trip between two ranks", 1000, ping_pong(field));
  return MPI_Finalize();
}
