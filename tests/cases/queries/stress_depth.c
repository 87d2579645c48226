// Very many threads and blocks, and very deep recursion.
// run: ulimit -s 400000; ./test
// passes: 1
// stderr-matches: ^.*out of room.*\n$
#define _GNU_SOURCE
#include "check.h"
#include <pthread.h>

enum { THREADS = 10000, BLOCKS = 200000, FRAMES = 1000000 };

static long mapped_pages(void) {
  long pages = 0;
  FILE* file = fopen("/proc/self/statm", "r");
  fscanf(file, "%ld", &pages);
  fclose(file);
  return pages;
}

static void* brief(void* unused) {
  float local[3];
  HOLDS(local, "3 x float");
  return malloc(ten * sizeof(short));
}

// Enough to fill several leaves of the index, and more distinct questions than are remembered.
static void fill_the_heap(void) {
  static short* blocks[BLOCKS];
  for (int i = 0; i < BLOCKS; i++) blocks[i] = malloc((i % 255 + 1) * sizeof(short));
  for (int i = 0; i < BLOCKS; i++) {
    const size_t count = i % 255 + 1, index = i / 255 % count;
    typeart_type_info info;
    CHECK(typeart_get_type(blocks[i] + index, &info) == TYPEART_OK && info.type_id == TYPEART_INT_16);
    CHECK(info.count == count - index && info.base_type_info.count == count);
  }
}

static void (*volatile keep)(void*);
static void ignore(void* address) {}

static NOINLINE void descend(long depth, const int* outermost, bool has_room) {
  double local[2];
  keep(local);
  if (depth > 0) {
    descend(depth - 1, outermost, has_room);
    keep(local);
    return;
  }
  HOLDS(outermost, "5 x int");
  if (has_room) HOLDS(local, "2 x double");
  else HOLDS(local, "unknown");
}

static void* deep(void* has_room) {
  int outermost[5];
  descend(FRAMES, outermost, has_room);
  // The room comes back.
  descend(10, outermost, true);
  return NULL;
}

int main(void) {
  keep = ignore;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 1 << 18);
  long pages = 0;
  for (int started = 0; started < THREADS; started += 4) {
    pthread_t threads[4];
    for (int i = 0; i < 4; i++) CHECK(pthread_create(&threads[i], &attributes, brief, NULL) == 0);
    for (int i = 0; i < 4; i++) {
      void* block;
      pthread_join(threads[i], &block);
      HOLDS(block, "10 x short");
      free(block);
    }
    if (started == 100) pages = mapped_pages();
  }
  // malloc may add an arena of 64 MB for each thread that runs at once.
  CHECK(mapped_pages() - pages < (300 << 20) / 4096);

  fill_the_heap();
  deep((void*)true);
  pthread_t thread;
  pthread_attr_setstacksize(&attributes, 300 << 20);
  CHECK(pthread_create(&thread, &attributes, deep, (void*)false) == 0);
  pthread_join(thread, NULL);
  return done();
}
