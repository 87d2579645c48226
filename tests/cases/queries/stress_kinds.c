// Threads churn small blocks of far more sizes and types than the index can share, in busy frames. Signals and forks
// interrupt them, and each thread frees blocks that another has typed.
// run: ./test
// passes: 1
#define _GNU_SOURCE
#include "check.h"
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SLOTS = 4096, STEPS = 100000 };
/* The first element of each has its count, and the slot's number says its type. */
static void* _Atomic slots[SLOTS];
static _Atomic int running = 2;

static bool holds(const void* address, int id, size_t count) {
  typeart_type_info info;
  return typeart_get_type(address, &info) == TYPEART_OK && info.type_id == id && info.count == count;
}

static NOINLINE void* get(size_t bytes) { return malloc(bytes); }

static NOINLINE size_t next(unsigned* seed, size_t limit) { return (size_t)rand_r(seed) % limit; }

static NOINLINE void replace(unsigned* seed) {
  float local[5];
  const size_t slot = next(seed, SLOTS), count = 1 + next(seed, 60) + next(seed, 30) + next(seed, 30);
  void* block;
  if (slot % 2) {
    int* ints = get(count * sizeof *ints);
    ints[0] = (int)count, block = ints;
  } else {
    short* shorts = get(count * sizeof *shorts);
    shorts[0] = (short)count, block = shorts;
  }
  void* old = __c11_atomic_exchange(&slots[slot], block, __ATOMIC_ACQ_REL);
  if (old) CHECK(slot % 2 ? holds(old, TYPEART_INT_32, *(int*)old) : holds(old, TYPEART_INT_16, *(short*)old));
  free(old);
  CHECK(holds(local, TYPEART_FLOAT_32, 5));
}

static void* churn(void* first) {
  unsigned seed = (unsigned)(uintptr_t)first;
  for (int step = 0; step < STEPS; step++) replace(&seed);
  running--;
  return NULL;
}

static void handle(int signal) {
  short a[1], b[2], c[3], d[4], e[5];
  CHECK(holds(a, TYPEART_INT_16, 1) & holds(b, TYPEART_INT_16, 2) & holds(c, TYPEART_INT_16, 3) &
        holds(d, TYPEART_INT_16, 4) & holds(e, TYPEART_INT_16, 5));
}

int main(void) {
  sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handle, .sa_flags = SA_RESTART}, NULL);
  pthread_t threads[2];
  for (uintptr_t i = 0; i < 2; i++) pthread_create(&threads[i], NULL, churn, (void*)(i + 1));
  for (unsigned round = 0; running; round++) {
    pthread_kill(threads[round % 2], SIGUSR1);
    usleep(20);
    if (round % 100 != 0) continue;
    if (fork() == 0) {
      for (int step = 0; step < 2000; step++) replace(&round);
      _exit(checks_failed != 0);
    }
    int status;
    CHECK(wait(&status) > 0 && status == 0);
  }
  for (int i = 0; i < 2; i++) pthread_join(threads[i], NULL);
  return done();
}
