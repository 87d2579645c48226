// A report has a lambda by its position, and its capture by its name.
// on: mpich
// run: ./test
// reports: none
// run: ./test faulty
// reports: marked
#include <mpi.h>

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const double factor = argc;
  auto scale = [factor](double value) { return factor * value; };
  const MPI_Datatype type = argc > 1 ? MPI_FLOAT : MPI_DOUBLE;
  MPI_Bcast(&scale, 1, type, 0, MPI_COMM_SELF); // expect: type-mismatch "member 'factor' at offset 0 of lambda at captures.cpp:12"
  return MPI_Finalize();
}
