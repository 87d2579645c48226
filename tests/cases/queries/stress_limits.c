// A program that uses up its address space goes on, and gets right answers or none.
// build: $TYPEART $SOURCE -o test; $PLAIN -DSTARTS $SOURCE -o plain; $TYPEART -DSTARTS $SOURCE -o starts
// run: ulimit -v 400000; ./test
// passes: 1
// stderr-matches: ^full\n.*out of room.*\n$
// run: for limit in 24000 32000 48000 64000 80000 100000; do (ulimit -v $limit; ./plain; ./starts 2>/dev/null); done
// status: 0
#define _GNU_SOURCE
#include <stdlib.h>

#ifdef STARTS
// What the runtime reserves must leave a small program its share.
int main(void) {
  char* volatile block = malloc(8 << 20);
  return !block;
}
#else
#include "check.h"
#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

static void* late(void* unused) {
  float local[3];
  errno = EDOM;
  HOLDS_OR_UNKNOWN(local, "3 x float");
  CHECK(errno == EDOM);
  return NULL;
}

int main(void) {
  printf("a buffer for this stream\n");
  double* early = malloc(ten * sizeof *early);
  static char stack[1 << 18];
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstack(&attributes, stack, sizeof stack);

  // Behind the runtime's back, so that it first finds no room for one of the blocks below.
  for (size_t size = 1 << 26; size >= 4096; size /= 2)
    while (syscall(SYS_mmap, 0L, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0L) != -1) {}
  CHECK(errno == ENOMEM);
  fputs("full\n", stderr);
  for (size_t count = 1; count < 2000; count *= 3) {
    errno = EDOM;
    int* block = malloc(count * sizeof *block);
    char answer[32];
    snprintf(answer, sizeof answer, "%zu x int", count);
    HOLDS_OR_UNKNOWN(block, answer);
    const uintptr_t address = (uintptr_t)block;
    free(block);
    HOLDS(address, "unknown");
    CHECK(block && errno == EDOM);
  }
  pthread_t thread;
  CHECK(pthread_create(&thread, &attributes, late, NULL) == 0);
  pthread_join(thread, NULL);
  HOLDS(early, "10 x double");
  return done();
}
#endif
