// `stats` gives each buffer its true place, and names what matched nothing.
// on: mpich
// build: $TYPEART --typeart-allocator=take --typeart-allocator=borrow $SOURCE $LIBS -o test
// build: printf 'type-mismatch:misuse\n*:nowhere\n' >known
// run: TYPEART_STATS=1 TYPEART_SUPPRESSIONS=known ./test
// stderr: typeart: rank 0: 4 buffers checked, 1 unknown
// stderr: typeart: rank 0: checked: 2 typed, 2 bytes; of these on the heap: 1 typed, 2 bytes
// stderr: typeart: rank 0: sites reported: 0 errors, 0 warnings, 0 suppressed
// stderr: typeart: rank 0: 1 of the typed buffers had only their pointer's type
// stderr: typeart: rank 0: 1 of the bytes buffers had a type that counts only with strict
// stderr: typeart: rank 0: 1 of the bytes buffers came from stats.c:32
// stderr: typeart: rank 0: 1 of the bytes buffers came from stats.c:33
// stderr: typeart: rank 0: 1 of the unknown buffers were used at stats.c:39
// stderr: typeart: rank 0: line 1 of the suppressions file matched nothing: type-mismatch:misuse
// stderr: typeart: rank 0: line 2 of the suppressions file matched nothing: *:nowhere
// stderr: typeart: warning: the option allocator names 'borrow', which this program never calls
// run: TYPEART_STATS=1 typeart run --suppressions=known -- sh -c './test; ./test faulty' 2>log; grep nothing log
// stdout: typeart: line 2 of the suppressions file matched nothing: *:nowhere
#include <mpi.h>
#include <stdlib.h>

static char pool[64];
void* take(size_t size) { return pool + sizeof pool - size; }
void* kept;

void misuse(double* value) { MPI_Bcast(value, 1, MPI_FLOAT, 0, MPI_COMM_SELF); }

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  double value = 0;
  int* pooled = take(sizeof(int));
  char* raw = calloc(64, 1);
  kept = calloc(2, sizeof(double));
  double* carved = (double*)(raw + 8);
  MPI_Bcast(&value, 1, MPI_DOUBLE, 0, MPI_COMM_SELF);
  MPI_Bcast(raw, 1, MPI_DOUBLE, 0, MPI_COMM_SELF);
  MPI_Bcast(carved, 1, MPI_DOUBLE, 0, MPI_COMM_SELF);
  MPI_Bcast(kept, 1, MPI_DOUBLE, 0, MPI_COMM_SELF);
  MPI_Bcast(argv[0], 1, MPI_CHAR, 0, MPI_COMM_SELF);
  if (argc > 1)
    misuse(&value);
  return MPI_Finalize() + *pooled;
}
