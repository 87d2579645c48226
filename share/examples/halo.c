/* Two ranks pass on the edge of their field through a wrapper, and get two things wrong. Neither stops the program.
   Build it with typeart-mpicc -g and run it with typeart run -- mpirun -n 2. */
#include <mpi.h>
#include <stdlib.h>

enum { CELLS = 64, EDGE = 8 };

static void share(void* data, int count, MPI_Datatype type) {
  /* The type behind the pointer is out of sight here. */
  MPI_Bcast(data, count, type, 0, MPI_COMM_WORLD);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  double* field = calloc(CELLS, sizeof *field);
  long owners[EDGE] = {0};

  /* The field was float once. */
  share(field, EDGE, MPI_FLOAT);
  /* And the owners were int. */
  share(owners, EDGE, MPI_INT);

  free(field);
  MPI_Finalize();
}
