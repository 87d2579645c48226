// Threads exchange messages while signals interrupt them and the process forks. The children use the loader, and free
// buffers that are pending in their parent. Loans and the ledger come through whole, and still show the faults at the end.
// on: openmpi mpich -O2
// files: ../mpi/common
// run: compared ./test
// reports: none
// run: compared ./test faulty
// reports: marked
// status: 1
#define _GNU_SOURCE
#include "common.h"
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

enum { THREADS = 3, STEPS = 1000, CHILDREN = 100 };

static atomic_int working = THREADS;

static void handle(int number) {
  /* MPI may be anywhere, so this only gives the runtime a frame and a local to keep. */
  static void* volatile kept;
  int local = number;
  kept = &local;
}

static int visit(struct dl_phdr_info* object, size_t size, void* data) { return 0; }

static void* exchange(void* argument) {
  const int tag = (size_t)argument;
  unsigned seed = tag;
  for (int step = 0; step < STEPS; step++) {
    const int count = 1 + rand_r(&seed) % 200;
    double *out = calloc(count, sizeof *out), *in = calloc(count, sizeof *in);
    /* Each step has another stack, which the runtime asks the loader about. */
    MPI_Request requests[2 + 4 * step];
    MPI_Irecv(in, count, MPI_DOUBLE, step % 2 ? MPI_ANY_SOURCE : rank, tag, WORLD, &requests[0]);
    MPI_Isend(out, count, MPI_DOUBLE, rank, tag, WORLD, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    free(out), free(in);
  }
  working--;
  return NULL;
}

int main(int argc, char** argv) {
  static char raw[4];
  int level, status, *pending = malloc(sizeof *pending), value = 0;
  faulty = argc > 1;
  MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &level);
  MPI_Comm_rank(WORLD, &rank);
  MPI_Request request;
  MPI_Irecv(pending, 1, MPI_INT, 1 - rank, THREADS, WORLD, &request);
  pthread_t threads[THREADS];
  signal(SIGURG, handle);
  for (size_t at = 0; at < THREADS; at++) pthread_create(&threads[at], NULL, exchange, (void*)at);
  for (int round = 0; round < CHILDREN || working; round++) {
    pthread_kill(threads[round % THREADS], SIGURG);
    pid_t child = round < CHILDREN ? fork() : usleep(200) - 1;
    if (child == 0) alarm(20), dl_iterate_phdr(visit, NULL), free(pending), _exit(0);
    if (child > 0 && (waitpid(child, &status, 0) != child || status != 0)) abort();
  }
  for (int at = 0; at < THREADS; at++) pthread_join(threads[at], NULL);
  MPI_Send(&value, 1, MPI_INT, 1 - rank, THREADS, WORLD);
  MPI_Wait(&request, IGNORE);

  MPI_Isend(pending, 1, MPI_INT, rank, 0, WORLD, &request); // expect: buffer-in-use
  *pending += faulty;
  MPI_Recv(&value, 1, MPI_INT, rank, 0, WORLD, IGNORE);
  MPI_Wait(&request, IGNORE);
  MPI_Bcast(raw, 1, rank ? OR(MPI_FLOAT, MPI_INT) : MPI_INT, 0, WORLD); // expect: rank-mismatch
  return MPI_Finalize();
}
