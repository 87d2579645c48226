// Two fibers lend through one call. The loan of the one that returns ends, although the other's is later.
// on: openmpi
// files: fiber_loans
// build: $PLAIN -c fibers.c; $TYPEART $SOURCE fibers.o $LIBS -o test
// run: ranks ./test
// reports: none
// run: ranks ./test faulty
// reports: marked
#include <mpi.h>
#include <stddef.h>
void spawn(void (*)(void)), yield(void*), call(void*, void (*)(void));

static _Alignas(16) char arena[4096];
static char* volatile start = arena;

static void share(void) {
  MPI_Bcast((void*)(size_t)start, 1, MPI_INT, 0, MPI_COMM_WORLD); // expect: type-mismatch "double"
}

__attribute__((noinline)) static void step(size_t offset) {
  double* values = (double*)(arena + offset);
  yield(values);
  start = arena;
}

static void other(void) {
  for (;;) step(512);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  spawn(other);
  step(0);
  share();
  double* values = (double*)start;
  if (argc > 1) call(values, share);
  return MPI_Finalize();
}
