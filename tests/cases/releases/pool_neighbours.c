// Beside glibc's malloc, an allocator with a pool of its own puts a plain block right behind a tracked one.
// on: mpich
// build: clang-22 -c -DPOOL $SOURCE -o pool.o; $TYPEART $SOURCE pool.o -o test
// run: ./test
// reports: none
// run: ./test faulty
// reports: marked
#include <stdlib.h>
void *omp_alloc(size_t, size_t), *plain_block(void);

#ifdef POOL
void* omp_alloc(size_t size, size_t allocator) {
  static char* next;
  next = next ? next : (char*)calloc(1, 1 << 16) + 64;
  return (next += size) - size;
}
void* plain_block(void) { return omp_alloc(64, 0); }
#else
#include <mpi.h>
int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  double* own = omp_alloc(8 * sizeof *own, 0);
  MPI_Bcast(plain_block(), 8, MPI_DOUBLE, 0, MPI_COMM_SELF);
  MPI_Bcast(own, 7 + argc, MPI_DOUBLE, 0, MPI_COMM_SELF); // expect: buffer-overflow
  return MPI_Finalize();
}
#endif
