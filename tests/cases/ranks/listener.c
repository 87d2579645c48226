// A receive is cancelled while another thread waits for it, and two threads join the same groups at once.
// on: openmpi mpich -O2
// files: ../mpi/common
// run: compared ./test
// reports: none
// run: compared ./test faulty
// reports: marked
// status: 1
#include "common.h"
#include <pthread.h>
#include <unistd.h>

static MPI_Comm alone[2], bridge[2];

static void* listen_to(void* shared) {
  MPI_Request request = *(MPI_Request*)shared;
  MPI_Wait(&request, IGNORE);
  return NULL;
}

static void* join_groups(void* argument) {
  long id = (long)argument;
  char data[8] = {0};
  for (int step = 0; step < 10; step++) {
    MPI_Comm both;
    MPI_Intercomm_create(alone[id], 0, bridge[id], 1 - rank, 40 + id, &both);
    MPI_Sendrecv_replace(data, 1, id ? MPI_SHORT : MPI_DOUBLE, 0, 0, 0, 0, both, IGNORE);
    MPI_Comm_free(&both);
  }
  return NULL;
}

int main(int argc, char** argv) {
  faulty = argc > 1;
  MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &argc);
  MPI_Comm_rank(WORLD, &rank);
  char out[8] = {0}, in[8];
  pthread_t thread;
  MPI_Request request;
  MPI_Irecv(in, 1, MPI_SHORT, 1 - rank, 0, WORLD, &request);
  pthread_create(&thread, NULL, listen_to, &request);
  usleep(200000);
  MPI_Cancel(&request);
  pthread_join(thread, NULL);
  MPI_Barrier(WORLD);
  MPI_Sendrecv(out, 1, MPI_DOUBLE, 1 - rank, 0, in, 1, OR(MPI_INT64_T, MPI_DOUBLE), 1 - rank, 0, WORLD, IGNORE); // expect: rank-mismatch "MPI_INT64_T"

  for (int id = 0; id < 2; id++) MPI_Comm_dup(SELF, alone + id), MPI_Comm_dup(WORLD, bridge + id);
  pthread_create(&thread, NULL, join_groups, (void*)1);
  join_groups(NULL);
  pthread_join(thread, NULL);
  return MPI_Finalize();
}
