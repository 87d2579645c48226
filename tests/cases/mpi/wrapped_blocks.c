// What a wrapper adds to a block may be sent, and so may a cached block under its new type. Past the real end nothing
// may. Every buffer is a `void*`, so only its allocation speaks.
// on: mpich
// run: ./test
// reports: none
// run: ./test faulty
// reports: marked
#include <mpi.h>
#include <stdlib.h>

#define SEND(buffer, count, type) MPI_Bcast(buffer, count, type, 0, MPI_COMM_SELF)

void* with_halo(size_t count, size_t size) { return (char*)malloc((count + 2) * size) + size; }
void* terminated(size_t bytes) { return calloc(1, bytes + 4); }
void* in_vectors(size_t bytes) { return aligned_alloc(32, (bytes + 31) / 32 * 32); }

static void* scratch;
static size_t capacity;
void* at_least(size_t bytes) {
  if (bytes > capacity) scratch = realloc(scratch, capacity = (bytes + 63) / 64 * 64);
  return scratch;
}

static void* spare;
void* cached(size_t bytes) { return spare ? spare : (spare = malloc(bytes)); }
void cached_into(void** out, size_t bytes) {
  static void* block;
  *out = block ? block : (block = malloc(bytes));
}

static void* volatile buffer;
#define KEEP(type, block) ({ type* typed = block; buffer = typed; })

int main(int argc, char** argv) {
  static volatile int count = 21;
  const int n = count, extra = argc > 1;
  MPI_Init(0, 0);

  KEEP(double, with_halo(n, sizeof(double)));
  buffer = (char*)buffer - 8;
  SEND(buffer, n + 2 + extra, MPI_DOUBLE); // expect: buffer-overflow
  KEEP(int, terminated(n * sizeof(int)));
  SEND(buffer, n + 1 + extra, MPI_INT); // expect: buffer-overflow
  KEEP(float, in_vectors(n * sizeof(float)));
  SEND(buffer, 24 + extra, MPI_FLOAT); // expect: buffer-overflow
  for (int wanted = n; wanted <= 24; wanted++) {
    KEEP(double, at_least(wanted * 8));
    SEND(buffer, wanted, MPI_DOUBLE);
  }
  SEND(buffer, 24 + extra, MPI_DOUBLE); // expect: buffer-overflow

  KEEP(double, cached(n * sizeof(double)));
  SEND(buffer, n, extra ? MPI_INT : MPI_DOUBLE); // expect: type-mismatch
  buffer = cached(n * 4);
  SEND(buffer, 2 * n + extra, MPI_INT); // expect: buffer-overflow

  double* first;
  void* second;
  cached_into((void**)&first, n * sizeof(double));
  cached_into(&second, n * 4);
  SEND(second, 2 * n + extra, MPI_INT); // expect: buffer-overflow
  return MPI_Finalize();
}
