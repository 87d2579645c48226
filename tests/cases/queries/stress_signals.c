// Signals and forks interrupt threads that allocate and call. The handlers and children do the same.
// variant: -O2 -static
// run: ./test
// passes: 1
#define _GNU_SOURCE
#include "check.h"
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static double table[12];
static long* kept;
static _Atomic int handled;
static _Atomic bool stop;

// check.h's assertions print, which a handler may not.
static bool holds(const void* address, int id, size_t count) {
  typeart_type_info info;
  return typeart_get_type(address, &info) == TYPEART_OK && info.type_id == id && info.count == count;
}

static void handle(int signal) {
  const int before = errno;
  short local[7];
  // The allocator that is safe here.
  float* pages = mmap(NULL, 1024 * sizeof *pages, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  CHECK(holds(local, TYPEART_INT_16, 7) && holds(table, TYPEART_FLOAT_64, 12) && holds(kept, TYPEART_INT_64, 10));
  CHECK(holds(pages, TYPEART_FLOAT_32, 1024));
  munmap(pages, 1024 * sizeof *pages);
  CHECK(!holds(pages, TYPEART_INT_64, 10) && errno == before);
  handled++;
}

static NOINLINE void descend(int depth) {
  int local[3];
  double varying[depth + 1];
  long* block = malloc((depth + 1) * 40 * sizeof *block);
  if (depth > 0) descend(depth - 1);
  CHECK(holds(local, TYPEART_INT_32, 3) && holds(varying, TYPEART_FLOAT_64, depth + 1));
  CHECK(holds(block, TYPEART_INT_64, (depth + 1) * 40));
  free(block);
}

static void* work(void* unused) {
  while (!stop) descend(4);
  return NULL;
}

int main(void) {
  kept = malloc(ten * sizeof *kept);
  sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handle, .sa_flags = SA_RESTART}, NULL);
  pthread_t threads[2];
  for (int i = 0; i < 2; i++) pthread_create(&threads[i], NULL, work, NULL);
  for (int round = 0; handled < 500; round++) {
    pthread_kill(threads[round % 2], SIGUSR1);
    usleep(50);
  }

  // The threads are still allocating, and may hold whatever locks there are.
  for (int child = 0; child < 20; child++) {
    if (fork() == 0) {
      alarm(60);
      descend(4);
      raise(SIGUSR1);
      exit(checks_failed);
    }
    int status;
    CHECK(wait(&status) > 0 && status == 0);
  }
  stop = true;
  for (int i = 0; i < 2; i++) pthread_join(threads[i], NULL);
  return done();
}
