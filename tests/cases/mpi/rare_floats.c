// Floats of 2 and of 16 bytes, for which C's MPI has no datatype or only a look-alike.
// on: openmpi mpich
// run: ./test
// reports: none
// run: ./test faulty
// reports: marked
#include <mpi.h>
#include <stdlib.h>

#define USE(buffer, count, type) MPI_Bcast(buffer, count, type, 0, MPI_COMM_SELF)

int main(int argc, char** argv) {
  int faulty = argc > 1;
  MPI_Init(&argc, &argv);
  _Float16 halves[4] = {0};
  __bf16* weights = calloc(4, sizeof *weights);
  __fp16 stored[2] = {0};
  USE(halves, 4, MPI_UINT16_T);
  USE(weights, 4, MPI_SHORT);
  USE(stored, 2, MPI_INT16_T);
  USE(halves, 2, faulty ? MPI_INT : MPI_UNSIGNED_SHORT); // expect: type-mismatch "holds float16_t"

  __float128 quads[2] = {0};
  long double extended[2] = {0};
  USE(quads, 2, faulty ? MPI_LONG_DOUBLE : MPI_REAL16); // expect: type-mismatch "holds __float128"
  USE(quads, 1, faulty ? MPI_C_LONG_DOUBLE_COMPLEX : MPI_COMPLEX32); // expect: type-mismatch
  USE(extended, 2, MPI_LONG_DOUBLE);
  // This is how a stored object describes its quads.
  USE(extended, 2, MPI_REAL16);
  return MPI_Finalize();
}
