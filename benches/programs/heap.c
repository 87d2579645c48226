/* Each thread keeps a ring of small blocks and replaces one at random in every step.
   Arguments: steps, threads, live blocks in each thread. */
#include "random.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

static long steps, live;

static void* work(void* result) {
  long** ring = calloc(live, sizeof *ring);
  long sum = 0;
  uint64_t random = 1;
  for (long step = 0; step < steps; step++) {
    const uint64_t draw = next_random(&random);
    long** place = &ring[below(draw, live)];
    if (*place) sum += **place;
    free(*place);
    *place = malloc((1 + draw % 16) * sizeof **place);
    **place = step;
  }
  *(long*)result = sum;
  return NULL;
}

int main(int argc, char** argv) {
  enum { MOST_THREADS = 64 };
  if (argc != 4 || atoi(argv[2]) > MOST_THREADS) return 2;
  const int count = atoi(argv[2]);
  steps = atol(argv[1]), live = atol(argv[3]);
  pthread_t threads[MOST_THREADS];
  long sums[MOST_THREADS];
  for (int i = 0; i < count; i++) pthread_create(&threads[i], NULL, work, &sums[i]);
  for (int i = 0; i < count; i++) {
    pthread_join(threads[i], NULL);
    printf("%ld\n", sums[i]);
  }
}
