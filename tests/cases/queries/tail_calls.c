// A recursion that the optimiser makes a loop of stays one.
// run: ./test
// passes: 1
#include "check.h"

#ifdef __OPTIMIZE__
enum { DEPTH = 10000000 };
#else
enum { DEPTH = 10 };
#endif

NOINLINE double* make(size_t depth, size_t count) {
  if (depth == 0) return malloc(count * sizeof(double));
  return make(depth - 1, count);
}

static void* cached;

NOINLINE double* make_or_reuse(size_t depth, size_t count) {
  if (depth != 0) return make_or_reuse(depth - 1, count);
  if (cached) return cached;
  return malloc(count * sizeof(double));
}

int main(void) {
  HOLDS(make(DEPTH * ten / 10, ten), "10 x double");
  HOLDS(make_or_reuse(DEPTH * ten / 10, ten), "10 x double");
  cached = malloc(ten * 2 * sizeof(int));
  HOLDS(make_or_reuse(DEPTH * ten / 10, ten), "80 bytes");
  return done();
}
