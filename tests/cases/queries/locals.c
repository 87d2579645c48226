// variant: -O2 -g
// variant: -O1 -fsanitize=address
// variant: -O1 -fsanitize=thread
// variant: -O2 -D_FORTIFY_SOURCE=2 -static
// run: ./test
// passes: 1
#include "check.h"
#include <pthread.h>
#include <setjmp.h>

struct big { long values[8]; };
struct small { int a, b, c; };
static volatile uintptr_t kept;
static _Thread_local double per_thread[3];
static const struct { int count; short items[]; } open_ended = {3, {1, 2, 3}};
static pthread_barrier_t barrier;

static inline __attribute__((always_inline)) void inlined(struct big copy) { HOLDS(copy.values + 1, "7 x long int"); }
NOINLINE static void parameters(struct big in_memory, struct small in_registers, float scalar) {
  HOLDS(&in_memory, "1 x big");
  HOLDS(&in_registers.c, "1 x int");
  HOLDS(&scalar, "1 x float");
}

NOINLINE static void recurse(int depth, const int* first) {
  int local[2];
  if (depth) recurse(depth - 1, first ? first : local);
  else HOLDS(first, "2 x int");
  kept = (uintptr_t)local;
}

// Without its tail calls this would overflow the stack.
NOINLINE static int count_down(int left) {
  if (!left) return 0;
  { short local; kept = (uintptr_t)&local; }
  __attribute__((musttail)) return count_down(left - 1);
}

NOINLINE static void jump_within(void) {
  static jmp_buf start;
  if (!setjmp(start)) {
    int varying[ten];
    kept = (uintptr_t)(varying + 9);
    longjmp(start, 1);
  }
  HOLDS(kept, "unknown");
}

NOINLINE static void leave_thread(void) {
  float local[5000];
  kept = (uintptr_t)local;
  pthread_barrier_wait(&barrier);
  pthread_barrier_wait(&barrier);
  pthread_exit(NULL);
}

static void* thread(void* result) {
  *(double**)result = per_thread;
  leave_thread();
  return NULL;
}

int main(void) {
  struct big big = {0};
  parameters(big, (struct small){0}, 1);
  inlined(big);
  recurse(2000, NULL);
  jump_within();
  CHECK(count_down(10000000) == 0);
  HOLDS(open_ended.items, "3 x short");

  for (size_t round = 0; round < 1000000; round++) {
    int varying[round % 3 + ten];
    kept = (uintptr_t)varying;
    if (round == 999999) HOLDS(varying, "10 x int");
  }
  {
    double outer[ten][2];
    {
      short inner[ten * 1000];
      HOLDS(inner, "10000 x short");
      kept = (uintptr_t)inner;
    }
    HOLDS(kept, "unknown");
    HOLDS(outer, "20 x double");
  }
  for (int round = 0; round < 2; round++) {
    if (round) { float a[32]; HOLDS(a, "32 x float"); }
    else { long b[16]; HOLDS(b, "16 x long int"); }
  }

  pthread_t other;
  double* others_instance;
  pthread_barrier_init(&barrier, NULL, 2);
  pthread_create(&other, NULL, thread, &others_instance);
  pthread_barrier_wait(&barrier);
  HOLDS(kept, "5000 x float");
  HOLDS(others_instance, "3 x double");
  HOLDS(per_thread + 1, "2 x double");
  pthread_barrier_wait(&barrier);
  pthread_join(other, NULL);
  HOLDS(kept, "unknown");
  HOLDS(others_instance, "unknown");
  return done();
}
