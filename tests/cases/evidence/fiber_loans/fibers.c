/* Plain code, so the runtime sees no switch. */
#include <ucontext.h>

static ucontext_t fibers[2];
static int current;

void spawn(void (*body)(void)) {
  static char stack[1 << 20];
  getcontext(&fibers[1]);
  fibers[1].uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
  makecontext(&fibers[1], body, 0);
}

void yield(void* awaited) {
  (void)awaited;
  current = !current;
  swapcontext(&fibers[!current], &fibers[current]);
}

void call(void* data, void (*function)(void)) {
  (void)data;
  function();
}
