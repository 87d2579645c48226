// Among many calls, the runtime itself tests whether a claim or a loan is muted. The evidence is the same.
// on: openmpi
// files: busy_places
// build: $TYPEART $SOURCE library.c $LIBS -o test
// run: ranks ./test
// reports: none
// run: ranks ./test faulty
// reports: marked
#include <mpi.h>
#include <stddef.h>
#include <typeart.h>
void *arena_get(size_t), *get(size_t), *cell_get(size_t);
void share_piece(void*, MPI_Datatype), share_global(void*, MPI_Datatype), share_viewed(void*, MPI_Datatype);
void stage_in(char*), *stage(size_t), share_staged(void);
void keep(double*), share_kept(MPI_Datatype), share_cell(void);

struct settings {
  double low, high;
} settings, viewed;
unsigned long* bits;

__attribute__((noinline)) static void keep_bits(void) { bits = (unsigned long*)&viewed.high; }

/* The claim alone says that the stage holds ints, however long it has said nothing new. */
__attribute__((noinline)) static void exchange(int value) {
  int* ids = stage(2 * sizeof(int));
  ids[0] = ids[1] = value;
  share_staged(), share_staged(), share_staged();
}

static void stage_everywhere(void) {
  static _Alignas(16) char characters[64], registered[64];
  static double work[8];
  stage_in(characters);
  for (int round = 0; round < 2000; round++) exchange(round);
  stage_in((char*)work);
  exchange(0);
  typeart_register_range(registered, TYPEART_ID_OF(double), 8);
  stage_in(registered);
  exchange(0);
}

/* A muted claim still types what its call allocates. */
__attribute__((noinline)) static void keep_latest(void* (*source)(size_t)) {
  double* block = source(2 * sizeof(double));
  keep(block), keep(block), keep(block);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Datatype type = argc > 1 ? MPI_FLOAT : MPI_DOUBLE;
  /* Only the loan knows this one's type. */
  double* piece = arena_get(16);
  share_piece(piece, type);

  /* Only the claim knows this one's. */
  for (int round = 0; round < 2000; round++) keep_latest(arena_get);
  keep_latest(get);
  share_kept(type);

  keep(cell_get(2 * sizeof(double)));
  share_cell();
  share_global(&settings, type);
  keep_bits();
  share_viewed(&viewed, type);
  stage_everywhere();
  return MPI_Finalize();
}
