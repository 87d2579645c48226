// Frames that are left without returning, and caught by code that is not instrumented.
// variant: -O2 -static
// variant: -O2 -D_FORTIFY_SOURCE=2
// build: $PLAIN -c $SOURCE -DCATCHER -o catcher.o
// build: $TYPEART -x c -std=c17 -c $SOURCE -o middle.o
// build: $TYPEART $SOURCE catcher.o middle.o -o test
// run: ./test
// passes: 1
#include <setjmp.h>
#include <stdint.h>

#ifndef __cplusplus
void through_c(void (*callback)(void), volatile uintptr_t* address) {
  short local[20000];
  *address = (uintptr_t)local;
  callback();
}
#elif defined CATCHER
sigjmp_buf target;
void catching(void (*callback)()) {
  try { callback(); } catch (int) {}
}
void landing(void (*callback)()) {
  if (!sigsetjmp(target, 1)) callback();
}
#else
#include "check.h"
#include <csignal>
#include <stdexcept>

extern sigjmp_buf target;
void catching(void (*callback)());
void landing(void (*callback)());
extern "C" void through_c(void (*callback)(), volatile uintptr_t* address);

static volatile uintptr_t inner, middle;
static void (*volatile leave)();

NOINLINE static void deepest() {
  double local[5000], varying[ten];
  inner = uintptr_t(varying);
  HOLDS(local, "5000 x double");
  leave();
}

struct Guard {
  const int* watched;
  ~Guard() { HOLDS(watched, "9000 x int"), HOLDS(inner, "unknown"); }
};

NOINLINE static void with_cleanup() {
  int local[9000];
  Guard guard{local};
  middle = uintptr_t(local);
  deepest();
}

NOINLINE static void with_other_handler() {
  int local[9000];
  middle = uintptr_t(local);
  try { deepest(); } catch (const std::exception&) {}
}

static void with_c() { through_c(deepest, &middle); }

static void on_signal(int) {
  long local[3];
  HOLDS(local, "3 x long int");
  HOLDS(inner, "10 x double");
  siglongjmp(target, 1);
}

static void check_gone(const float* survivor) {
  HOLDS(inner, "unknown");
  HOLDS(middle, "unknown");
  HOLDS(survivor, "2 x float");
}

int main() {
  float survivor[2];
  leave = [] { throw 1; };
  for (auto* path : {with_cleanup, with_other_handler, with_c}) catching(path), check_gone(survivor);
  leave = [] { siglongjmp(target, 1); };
  for (auto* path : {with_other_handler, with_c}) landing(path), check_gone(survivor);

  char on_this_stack[1 << 16];
  for (void* memory : {malloc(1 << 16), static_cast<void*>(on_this_stack)}) {
    const stack_t stack{memory, 0, 1 << 16};
    struct sigaction action = {};
    action.sa_handler = on_signal;
    action.sa_flags = SA_ONSTACK;
    sigaltstack(&stack, nullptr);
    sigaction(SIGUSR1, &action, nullptr);
    leave = [] { raise(SIGUSR1); };
    landing(with_c), check_gone(survivor);
  }
  return done();
}
#endif
