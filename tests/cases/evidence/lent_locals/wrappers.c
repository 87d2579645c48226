#include <mpi.h>
int* kept;
void keep_ints(void* work) { kept = work; }

void share_private(void* buffer, MPI_Datatype type) {
  MPI_Bcast(buffer, 2, type, 0, MPI_COMM_WORLD); // expect: type-mismatch "double"
}

void share_viewed(void* buffer, MPI_Datatype type) {
  MPI_Bcast(buffer, 2, type, 0, MPI_COMM_WORLD); // expect: type-mismatch "double"
}

void share_reused(void* buffer, MPI_Datatype type) {
  MPI_Bcast(buffer, 2, type, 0, MPI_COMM_WORLD); // expect: type-mismatch "double"
}
