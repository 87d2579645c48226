// A free inside a container is told by the user's call, or by the end of the variable's scope.
// on: mpich
// run: ./test
// reports: none
// run: ./test faulty
// reports: marked
#include <mpi.h>
#include <vector>

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Request request;
  {
    std::vector<double> halo(4);
    MPI_Irecv(halo.data(), 4, MPI_DOUBLE, 0, 0, MPI_COMM_SELF, &request);
    MPI_Cancel(&request);
    if (argc == 1)
      MPI_Wait(&request, MPI_STATUS_IGNORE);
    halo.resize(100 * argc); // expect: buffer-in-use "container_frees.cpp:14:25: note: 'halo' is 4 x double"
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Irecv(halo.data(), 4, MPI_DOUBLE, 0, 0, MPI_COMM_SELF, &request);
    MPI_Cancel(&request);
    if (argc == 1)
      MPI_Wait(&request, MPI_STATUS_IGNORE);
  } // expect: buffer-in-use "container_frees.cpp:19:10: note: 'halo' is 200 x double"
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  return MPI_Finalize();
}
