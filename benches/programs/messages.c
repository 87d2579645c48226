/* MPI calls with next to no computing between them, on any number of ranks. Arguments: a pattern's name, steps. */
#include <mpi.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WORLD MPI_COMM_WORLD

enum { FACES = 64, FACE = 256, SIDE = 64, PARTICLES = 100 };

struct particle {
  double position[3];
  int id;
};

static int rank, ranks, next, previous;

/* Each step has 128 requests pending at once, and each of those has a block of its own. */
static double halo(long steps) {
  double *out[FACES], *in[FACES];
  MPI_Request requests[2 * FACES];
  for (int face = 0; face < FACES; face++) {
    out[face] = calloc(FACE, sizeof(double));
    in[face] = calloc(FACE, sizeof(double));
  }
  for (long step = 0; step < steps; step++) {
    for (int face = 0; face < FACES; face++)
      MPI_Irecv(in[face], FACE, MPI_DOUBLE, previous, face, WORLD, &requests[face]);
    for (int face = 0; face < FACES; face++) {
      for (int cell = 0; cell < FACE; cell++) out[face][cell] = step + cell;
      MPI_Isend(out[face], FACE, MPI_DOUBLE, next, face, WORLD, &requests[FACES + face]);
    }
    MPI_Waitall(2 * FACES, requests, MPI_STATUSES_IGNORE);
  }
  return in[FACES - 1][1];
}

static double collectives(long steps) {
  int* all = calloc(ranks, sizeof *all);
  double sum = 0;
  for (long step = 0; step < steps; step++) {
    double own = step, total;
    int flag = step;
    MPI_Allreduce(&own, &total, 1, MPI_DOUBLE, MPI_SUM, WORLD);
    MPI_Bcast(&flag, 1, MPI_INT, step % ranks, WORLD);
    MPI_Allgather(&flag, 1, MPI_INT, all, 1, MPI_INT, WORLD);
    sum += total + all[0];
  }
  return sum;
}

/* The structs' datatype lasts. That of the column is made anew in each step. */
static double datatypes(long steps) {
  double(*grid)[SIDE] = calloc(SIDE, sizeof *grid);
  struct particle *leaving = calloc(PARTICLES, sizeof *leaving), *arriving = calloc(PARTICLES, sizeof *arriving);
  MPI_Datatype particle, column;
  MPI_Type_create_struct(2, (int[]){3, 1}, (MPI_Aint[]){0, offsetof(struct particle, id)},
                         (MPI_Datatype[]){MPI_DOUBLE, MPI_INT}, &particle);
  MPI_Type_commit(&particle);
  for (long step = 0; step < steps; step++) {
    grid[1][1] = leaving[1].id = step;
    MPI_Type_vector(SIDE, 1, SIDE, MPI_DOUBLE, &column);
    MPI_Type_commit(&column);
    MPI_Sendrecv(&grid[0][1], 1, column, next, 0, &grid[0][SIDE - 1], 1, column, previous, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Type_free(&column);
    MPI_Sendrecv(leaving, PARTICLES, particle, next, 1, arriving, PARTICLES, particle, previous, 1, WORLD,
                 MPI_STATUS_IGNORE);
  }
  MPI_Type_free(&particle);
  return grid[1][SIDE - 1] + arriving[1].id;
}

static double reduction(long steps) {
  double own = 1, total = 0;
  for (long step = 0; step < steps; step++) MPI_Allreduce(&own, &total, 1, MPI_DOUBLE, MPI_SUM, WORLD);
  return total;
}

static double message(long steps) {
  double *out = calloc(1, sizeof *out), in = 0;
  for (long step = 0; step < steps; step++) {
    MPI_Request request;
    MPI_Isend(out, 1, MPI_DOUBLE, next, 0, WORLD, &request);
    MPI_Recv(&in, 1, MPI_DOUBLE, previous, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  }
  return in;
}

#define PATTERN(name) {#name, name}

static const struct {
  const char* name;
  double (*run)(long steps);
} patterns[] = {PATTERN(halo), PATTERN(collectives), PATTERN(datatypes), PATTERN(reduction), PATTERN(message), {0}};

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  int chosen = 0;
  while (patterns[chosen].name && strcmp(patterns[chosen].name, argv[1])) chosen++;
  if (!patterns[chosen].name) return 2;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(WORLD, &rank);
  MPI_Comm_size(WORLD, &ranks);
  next = (rank + 1) % ranks, previous = (rank + ranks - 1) % ranks;
  const double result = patterns[chosen].run(atol(argv[2]));
  if (rank == 0) printf("%g\n", result);
  return MPI_Finalize();
}
