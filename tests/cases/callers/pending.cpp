// A report at a free has the free's callers. That of a container is at the user's line. Both have the request's too.
// on: mpich
// files: parts/stacks.sh
// build: $TYPEART -g $SOURCE -o test
// run: ./test
// reports: none
// run: bash stacks.sh 66 ./test faulty
// stdout: [free] < main [drop] < main [first]
// stdout: [vector] < main [second]
#include <cstdlib>
#include <mpi.h>
#include <vector>
__attribute__((noinline)) void drop(int* cells) {
  free(cells); // @free
}
__attribute__((noinline)) void receive(int* cells, MPI_Request* request) {
  MPI_Irecv(cells, 4, MPI_INT, 0, 0, MPI_COMM_SELF, request);
}
int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Request requests[2];
  auto finish = [&] {
    for (MPI_Request& request : requests)
      MPI_Cancel(&request), MPI_Wait(&request, MPI_STATUS_IGNORE);
  };
  {
    int* cells = (int*)calloc(4, sizeof(int));
    std::vector<int> more(4);
    receive(cells, &requests[0]); // @first
    receive(more.data(), &requests[1]); // @second
    if (argc == 1)
      finish();
    drop(cells); // @drop
  } // @vector
  if (argc > 1)
    finish();
  return MPI_Finalize();
}
