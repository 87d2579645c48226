// A non-blocking collective's counts must outlast it, and another thread's poll excuses no free.
// on: openmpi mpich
// files: common
// run: ./test
// reports: none
// run: ./test faulty
// reports: marked
#include "common.h"
#include <pthread.h>
#include <unistd.h>

static void* await_word(void* word) {
  MPI_Request request;
  int index;
  MPI_Irecv(word, 1, MPI_INT, 0, 0, WORLD, &request);
  MPI_Waitany(1, &request, &index, IGNORE);
  return NULL;
}

int main(int argc, char** argv) {
  faulty = argc > 1;
  MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &argc);
  int word = 0, out = 0, in = 0, first = 0, *counts = calloc(1, sizeof *counts);
  pthread_t thread;
  pthread_create(&thread, NULL, await_word, &word);
  usleep(100000);
  MPI_Request request;
  MPI_Iallgatherv(&out, 0, MPI_INT, &in, counts, &first, MPI_INT, SELF, &request);
  if (faulty) free(counts); // expect: buffer-in-use "MPI_Iallgatherv" "'counts'"
  MPI_Wait(&request, IGNORE);
  MPI_Send(&out, 1, MPI_INT, 0, 0, WORLD);
  pthread_join(thread, NULL);
  return MPI_Finalize();
}
