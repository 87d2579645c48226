// A call that plain Clang makes a jump or a loop of takes no stack, and a wrapper's last call still types its block.
// variant: -O2 -flto
// run: ./test
// passes: 1
#include "check.h"
#include <setjmp.h>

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

struct machine { int result; };
static void* (*volatile handlers[2])(struct machine*, size_t);
static void* halt(struct machine* machine, size_t left) { return machine; }
NOINLINE struct machine* step(struct machine* machine, size_t left) { return handlers[left == 0](machine, left - 1); }
static void* proceed(struct machine* machine, size_t left) { return step(machine, left); }

NOINLINE void* skip_odd(const char* text, size_t bytes);
NOINLINE void* skip_even(const char* text, size_t bytes) { return bytes ? skip_odd(text, bytes - sizeof(int)) : (void*)text; }
NOINLINE void* skip_odd(const char* text, size_t bytes) { return bytes ? skip_even(text, bytes - sizeof(int)) : (void*)text; }

// Two of its arguments are on the stack.
NOINLINE void* rotate(void* result, size_t bytes, long a, long b, long c, long d, long e, long f) {
  return bytes ? rotate(result, bytes - sizeof(int), b, c, d, e, f, a) : (char*)result + a + b + c + d + e + f;
}

NOINLINE double* ping(size_t depth, size_t count);
NOINLINE double* pong(size_t depth, size_t count) { return depth ? ping(depth - 1, count) : malloc(count * sizeof(double)); }
NOINLINE double* ping(size_t depth, size_t count) { return depth ? pong(depth - 1, count) : malloc(count * sizeof(double)); }

NOINLINE int fill_odd(void** out, size_t bytes);
NOINLINE int fill_even(void** out, size_t bytes) { return bytes ? fill_odd(out, bytes - sizeof(int)) : !*out; }
NOINLINE int fill_odd(void** out, size_t bytes) { return bytes ? fill_even(out, bytes - sizeof(int)) : !*out; }

static jmp_buf failure;
NOINLINE void* xmalloc(size_t bytes) {
  if (bytes == 0) longjmp(failure, 1);
  return malloc(bytes);
}
NOINLINE double* by_sizeof(size_t count) { return xmalloc(count * sizeof(double)); }
NOINLINE double* by_number(size_t count) { return xmalloc(count * 8); }

int main(void) {
  const size_t depth = DEPTH * ten / 10;
  static struct machine machine = {7};
  handlers[0] = proceed, handlers[1] = halt;
  CHECK(step(&machine, depth)->result == 7);
  // The start of a block, for which no call is muted.
  char* text = malloc(ten);
  CHECK(skip_even(text, depth * sizeof(int)) == text);
  const long zero = ten - 10;
  CHECK(rotate(text, depth * sizeof(int), zero, zero, zero, zero, zero, zero) == text);
  HOLDS(ping(depth, ten), "10 x double");
  CHECK(fill_even(&cached, depth * sizeof(int)) == 1);

  for (volatile int round = 0; round < 100; round++)
    if (!setjmp(failure)) HOLDS(by_sizeof(ten - 10), "no return");
  HOLDS(by_sizeof(ten), "10 x double");
  HOLDS(by_number(ten), "10 x double");

  HOLDS(make(DEPTH * ten / 10, ten), "10 x double");
  HOLDS(make_or_reuse(DEPTH * ten / 10, ten), "10 x double");
  cached = malloc(ten * 2 * sizeof(int));
  HOLDS(make_or_reuse(DEPTH * ten / 10, ten), "80 bytes");
  return done();
}
