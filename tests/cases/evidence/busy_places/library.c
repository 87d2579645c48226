#include <mpi.h>
#include <stdlib.h>

void* arena_get(size_t bytes) {
  static _Alignas(16) char arena[4096];
  return arena + bytes;
}

void* get(size_t bytes) { return malloc(bytes); }

/* The cell has just the size that its caller asks for. */
void* cell_get(size_t bytes) {
  struct cell {
    long next, size;
  }* cell = malloc(sizeof *cell);
  cell->size = (long)bytes;
  return cell;
}

void share_piece(void* buffer, MPI_Datatype type) {
  MPI_Bcast(buffer, 2, type, 0, MPI_COMM_WORLD); // expect: type-mismatch "double"
}

void share_viewed(void* buffer, MPI_Datatype type) {
  MPI_Bcast(buffer, 2, type, 0, MPI_COMM_WORLD); // expect: type-mismatch "double"
}

static char* stage_memory;
static void* staged;
void stage_in(char* memory) { stage_memory = memory; }
void* stage(size_t bytes) { return staged = stage_memory + bytes; }
void share_staged(void) { MPI_Bcast(staged, 2, MPI_INT, 0, MPI_COMM_WORLD); }

void share_global(void* buffer, MPI_Datatype type) {
  MPI_Bcast(buffer, 2, type, 0, MPI_COMM_WORLD); // expect: type-mismatch "double"
}

/* The union keeps the pointer's type out of sight. */
static union {
  double* typed;
  void* untyped;
} kept;

void keep(double* block) { kept.typed = block; }
void share_cell(void) { MPI_Bcast(kept.untyped, 2, MPI_DOUBLE, 0, MPI_COMM_WORLD); }

void share_kept(MPI_Datatype type) {
  MPI_Bcast(kept.untyped, 2, type, 0, MPI_COMM_WORLD); // expect: type-mismatch "double"
}
