// Threads, their signal handlers and forked children all make faulty calls of a declared function, from ever new callers.
// None of them hangs, and each call is counted once. Only a handler may have to print its finding instead.
// files: parts/store.api parts/store.c
// build: $PLAIN -c store.c; $TYPEART -g -pthread --typeart-api=store.api $SOURCE store.o -o test
// run: timeout 100 ./test >calls
// reports: none
// run: TYPEART_EXIT_CODE=0 exits 1 typeart run --timeout 100 --reports kept -- ./test faulty >calls 2>text
// reports: none
// run: read -r least most <calls; sum=$(($(grep -ho '"count":[0-9]*' kept/*/*.jsonl | cut -d: -f2 | paste -sd+))); ((least <= sum)); ((sum <= most))
// reports: none
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { THREADS = 3, CHILDREN = 40 };

void store(const double* data, int count);

static int extra;
static atomic_long calls, handled;
static atomic_int is_over;
static pthread_t threads[THREADS];

static void call(void) {
  double field[4] = {0};
  store(field, 4 + extra);
  calls++;
}

/* Each number below 2^16 leads to the call by other return addresses, which all stand for one line. */
#define FOUR(next) bits & 2 ? bits & 1 ? next(bits >> 2) + 1 : next(bits >> 2) * 3 : bits & 1 ? next(bits >> 2) ^ 5 : -next(bits >> 2)
#define LEVEL(name, next) __attribute__((noinline, optnone)) static int name(unsigned bits) { return FOUR(next); }
static int last(unsigned bits) { return call(), 0; }
LEVEL(a, last) LEVEL(b, a) LEVEL(c, b) LEVEL(d, c) LEVEL(e, d) LEVEL(f, e) LEVEL(g, f) LEVEL(first, g)

static void handle(int number) { call(), handled++; }

static void* work(void* start) {
  for (unsigned seed = (size_t)start; !is_over;) first(rand_r(&seed));
  return NULL;
}

int main(int argc, char** argv) {
  extra = argc > 1;
  signal(SIGUSR1, handle);
  for (size_t at = 0; at < THREADS; at++) pthread_create(&threads[at], NULL, work, (void*)(at + 1));
  for (int round = 0; round < CHILDREN; round++) {
    pthread_kill(threads[round % THREADS], SIGUSR1);
    pid_t child = fork();
    if (child == 0) {
      first(round);
      exit(0);
    }
    int status;
    if (waitpid(child, &status, 0) != child || status != 0) return 3;
    calls++;
  }
  is_over = 1;
  for (int at = 0; at < THREADS; at++) pthread_join(threads[at], NULL);
  printf("%ld %ld\n", calls - handled, calls);
}
