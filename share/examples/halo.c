/* Two ranks swap the edges of their fields, and get two things wrong. Neither stops the program.
   Build it with typeart-mpicc and run it with mpirun -n 2. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { CELLS = 64, EDGE = 8 };

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  double* field = calloc(CELLS, sizeof *field);
  float ghosts[EDGE];

  /* The field was float once. */
  if (rank == 0)
    MPI_Send(field, EDGE, MPI_FLOAT, 1, 0, MPI_COMM_WORLD);
  /* Room for one more than there is. */
  if (rank == 1)
    MPI_Recv(ghosts, EDGE + 1, MPI_FLOAT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);

  if (rank == 1)
    printf("received %g\n", ghosts[0]);
  free(field);
  MPI_Finalize();
}
