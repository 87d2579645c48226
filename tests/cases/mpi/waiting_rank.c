// A job still ends if one rank waits for a lock that the process with errors holds.
// on: openmpi -O2
// run: ranks ./test
// reports: none
// run: ranks ./test faulty
// reports: marked
#include <fcntl.h>
#include <mpi.h>
#include <sys/file.h>

int main(int argc, char** argv) {
  int rank, file = open("lock", O_CREAT | O_RDWR, 0600);
  float value = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 1) {
    flock(file, LOCK_EX);
    MPI_Bcast(&value, 1, argc > 1 ? MPI_INT : MPI_FLOAT, 0, MPI_COMM_SELF); // expect: type-mismatch
  }
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Finalize();
  return flock(file, LOCK_EX);
}
