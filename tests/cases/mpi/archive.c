// MPI may be a static library.
// on: mpich
// build: typeart-clang $FLAGS $(pkg-config --cflags mpich) $SOURCE -l:libmpich.a -lhwloc -lucp -lucs -lm -o test
// run: ./test
// reports: none
// run: ./test faulty
// reports: marked
#include <mpi.h>
int main(int argc, char** argv) {
  float value = 0;
  MPI_Init(0, 0);
  MPI_Bcast(&value, 1, argc > 1 ? MPI_INT : MPI_FLOAT, 0, MPI_COMM_WORLD); // expect: type-mismatch ":3: error: "
  return MPI_Finalize();
}
