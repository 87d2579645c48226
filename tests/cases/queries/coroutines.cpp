// On swapped stacks and in coroutine frames, an answer is right or unknown.
// variant: -O2 -flto=thin -fuse-ld=lld
// run: ./test
// passes: 1
#include "check.h"
#include <coroutine>
#include <ucontext.h>
#include <vector>

static ucontext_t home, away[2];
static volatile uintptr_t locals[2];

template <class T> NOINLINE void visit(int self, const char* expected) {
  T local[7];
  locals[self] = uintptr_t(local);
  HOLDS(local, expected);
  swapcontext(&away[self], &home);
  HOLDS_OR_UNKNOWN(local, expected);
}

static void fibre(int self) {
  visit<double>(self, "7 x double");
  visit<short>(self, "7 x short");
}

struct Task {
  struct promise_type {
    Task get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
    std::suspend_never initial_suspend() { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() {}
  };
  std::coroutine_handle<promise_type> handle;
};

static void check_not_mistyped(const void* address, int id) {
  typeart_type_info info;
  CHECK(typeart_get_type(address, &info) != TYPEART_OK || info.type_id == id || info.type_id == TYPEART_UNKNOWN_TYPE);
}

static Task task() {
  long across[4];
  check_not_mistyped(across, TYPEART_INT_64);
  auto* block = static_cast<float*>(malloc(ten * 4));
  std::vector<int> items(ten);
  co_await std::suspend_always{};
  check_not_mistyped(across, TYPEART_INT_64);
  HOLDS(block, "10 x float");
  HOLDS(items.data(), "10 x int");
}

NOINLINE static void run_fibres(int rounds) {
  int mine[3];
  void* stacks[2];
  for (int self = 0; self < 2; self++) {
    getcontext(&away[self]);
    away[self].uc_stack = {stacks[self] = malloc(1 << 16), 0, 1 << 16};
    away[self].uc_link = &home;
    makecontext(&away[self], reinterpret_cast<void (*)()>(fibre), 1, self);
  }
  for (int round = 0; round < rounds; round++)
    for (ucontext_t& other : away) {
      swapcontext(&home, &other);
      HOLDS_OR_UNKNOWN(mine, "3 x int");
    }
  for (void* stack : stacks) free(stack);
  HOLDS(locals[0], "unknown");
  HOLDS(locals[1], "unknown");
}

int main() {
  float outer[2];
  run_fibres(3);
  run_fibres(1);
  HOLDS(outer, "2 x float");
  const Task started = task();
  started.handle.resume();
  started.handle.destroy();
  return done();
}
