// A program may use all that it is told a block has. Other blocks keep their bounds, and may touch a plain one.
// on: mpich
// build: clang-22 -c -DFOREIGN $SOURCE -o foreign.o; $TYPEART $SOURCE foreign.o -o test
// run: for allocator in '' libjemalloc.so.2 libtcmalloc_minimal.so.4 libmimalloc.so.2; do LD_PRELOAD=$allocator ./test; done
// reports: none
// run: ./test faulty
// reports: marked glibc
// run: LD_PRELOAD=libmimalloc.so.2 ./test faulty
// reports: marked
#include <malloc.h>

#ifdef FOREIGN
size_t room(void* block) { return malloc_usable_size(block); }
void* plain_block(void) { return calloc(8, sizeof(double)); }
#else
#include <mpi.h>
size_t room(void*);
void* plain_block(void);
static size_t (*volatile stored)(void*) = malloc_usable_size;

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  for (int count = 5; count < 100000; count *= 15) {
    int *a = calloc(count, sizeof *a), *b = calloc(count, sizeof *b), *c = calloc(count, sizeof *c);
    int* unasked = calloc(count, sizeof *unasked);
    MPI_Bcast(a, malloc_usable_size(a) / sizeof *a, MPI_INT, 0, MPI_COMM_SELF);
    MPI_Bcast(b, stored(b) / sizeof *b, MPI_INT, 0, MPI_COMM_SELF);
    MPI_Bcast(c, room(c) / sizeof *c + argc - 1, MPI_INT, 0, MPI_COMM_SELF); // expect: buffer-overflow
    MPI_Bcast(unasked, count + argc - 1, MPI_INT, 0, MPI_COMM_SELF);         // expect: buffer-overflow
  }
  for (int i = 0; i < 100; i++) {
    double* own = calloc(8, sizeof *own);
    MPI_Bcast(plain_block(), 8, MPI_DOUBLE, 0, MPI_COMM_SELF);
    MPI_Bcast(own + 6 + argc, 1, MPI_DOUBLE, 0, MPI_COMM_SELF); // expect if glibc: buffer-overflow
  }
  return MPI_Finalize();
}
#endif
