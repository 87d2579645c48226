/* With an argument, it passes the product to MPI under the wrong datatype. */
#include "check.h"
#include "matrix.h"
#include <mpi.h>

void _mlir_ciface_product(matrix* result, matrix* a, matrix* b);
unsigned* counters(void);

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  double left[] = {1, 2, 3, 4, 5, 6}, right[] = {7, 8, 9, 10, 11, 12}, expected[] = {58, 64, 139, 154};
  matrix a = matrix_of(left, 2, 3), b = matrix_of(right, 3, 2), c;
  _mlir_ciface_product(&c, &a, &b);
  CHECK(c.sizes[0] == 2 && c.sizes[1] == 2 && memcmp(c.aligned, expected, sizeof expected) == 0);
  CHECK((uintptr_t)c.aligned % 4096 == 0);
  HOLDS(c.aligned, "4 x double");
  HOLDS(c.aligned + 3, "1 x double");
  HOLDS(c.aligned + 4, "unknown");
  MPI_Bcast(c.aligned, 4, argc > 1 ? MPI_LONG : MPI_DOUBLE, 0, MPI_COMM_SELF);
  free(c.allocated);
  HOLDS(c.aligned, "unknown");

  void* signless = counters();
  MPI_Bcast(signless, 4, MPI_UNSIGNED, 0, MPI_COMM_SELF);
  MPI_Bcast(signless, 4, MPI_INT, 0, MPI_COMM_SELF);
  MPI_Finalize();
  return done();
}
