#include <mpi.h>

int main(void) {
  int values[2] = {0};
  MPI_Request request;
  MPI_Init(0, 0);
  MPI_Send(values, 2, MPI_INT, 0, 0, MPI_COMM_WORLD);
  MPI_Ibcast(values, 1, MPI_INT, 1, MPI_COMM_WORLD, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  return MPI_Finalize();
}
