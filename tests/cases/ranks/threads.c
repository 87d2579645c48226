// Threads share a stream, so that no order is known, and also have streams of their own.
// on: openmpi mpich
// files: ../mpi/common
// run: compared ./test
// reports: none
// run: compared ./test faulty
// reports: marked
// status: 1
#include "common.h"
#include <pthread.h>

static void* work(void* argument) {
  long id = (long)argument;
  char out[16] = {0}, in[16];
  MPI_Request requests[2];
  for (int step = 0; step < 100; step++) {
    MPI_Irecv(in, 4, MPI_INT, MPI_ANY_SOURCE, 9, WORLD, requests);
    MPI_Isend(out, 1 + step % 4, MPI_INT, 1 - rank, 9, WORLD, requests + 1);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    MPI_Datatype type = id ? MPI_SHORT : MPI_DOUBLE;
    MPI_Sendrecv(out, 1, type, 1 - rank, id, in, 2, step == 50 && id ? OR(MPI_INT, type) : type, 1 - rank, id, WORLD, IGNORE); // expect: rank-mismatch "tag 1"
  }
  MPI_Sendrecv(out, 1, MPI_INT, 1 - rank, 8, in, 1, OR(MPI_FLOAT, MPI_INT), 1 - rank, 8, WORLD, IGNORE); // expect: rank-mismatch "tag 8"
  return NULL;
}

int main(int argc, char** argv) {
  faulty = argc > 1;
  MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &argc);
  MPI_Comm_rank(WORLD, &rank);
  pthread_t thread;
  pthread_create(&thread, NULL, work, (void*)1);
  work(NULL);
  pthread_join(thread, NULL);
  return MPI_Finalize();
}
