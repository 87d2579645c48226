#include <mpi.h>
void NAME(int is_faulty) {
  double step = 0;
  MPI_Bcast(&step, 1, is_faulty ? MPI_FLOAT : MPI_DOUBLE, 0, MPI_COMM_SELF);
}
