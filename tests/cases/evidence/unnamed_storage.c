// Scalars that only back some storage, and a pointer whose block is gone, say nothing against a call.
// on: mpich
// files: ../mpi/common
// run: ./test
// reports: none
// run: ./test faulty
// reports: marked
#include "common.h"
#include <emmintrin.h>

static double* slab;
static size_t used;

void* borrow(size_t bytes) {
  void* part = slab + used;
  used += bytes / sizeof *slab + 1;
  return part;
}

void* with_length(size_t bytes) {
  size_t* words = malloc((2 + bytes / sizeof(size_t)) * sizeof(size_t));
  words[0] = bytes;
  return words + 1;
}

void* nth(size_t index) { return used ? slab + index : NULL; }

void* replace(void* old, int count, int width) {
  void* block = realloc(old, count * width);
  MPI_Bcast(block, count, MPI_INT, 0, SELF);
  return block;
}

void number(void* scratch, int count) {
  int* numbers = scratch;
  for (int at = 0; at < count; at++) numbers[at] = at;
  MPI_Bcast(scratch, count, MPI_INT, 0, SELF);
}

int main(int argc, char** argv) {
  start(argc);
  int width;
  MPI_Type_size(MPI_INT, &width);
  slab = calloc(400, sizeof *slab), used = 1;
  MPI_Bcast(nth(3), 1, OR(MPI_INT, MPI_DOUBLE), 0, SELF); // expect: type-mismatch "holds double"
  MPI_Bcast(borrow(6 * width), 6, MPI_INT, 0, SELF);
  MPI_Bcast(with_length(12 * width), 6, MPI_DOUBLE, 0, SELF);
  double *old = calloc(50, sizeof *old), *work = calloc(50, sizeof *work);
  replace(old, 50, width);
  number(work, 8);
  __m128i lanes[2] = {_mm_set1_epi32(1), _mm_set1_epi32(2)};
  MPI_Bcast(lanes, OR(9, 8), MPI_INT, 0, SELF); // expect: buffer-overflow
  return MPI_Finalize();
}
