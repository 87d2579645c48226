// Allocation and queries before main, and at every stage of exit, while another thread goes on working.
// variant: -O2 -static
// run: ./test
// passes: 1
#include "check.h"
#include <pthread.h>
#include <unistd.h>

static int table[6];

static void exercise() {
  short local[3];
  double* block = new double[ten];
  HOLDS(local, "3 x short");
  HOLDS(block, "10 x double");
  HOLDS(table, "6 x int");
  const auto address = reinterpret_cast<uintptr_t>(block);
  delete[] block;
  HOLDS(address, "unknown");
}

// Before the dynamic loader has run any constructor, the runtime's included.
static void earliest() {
  short local[3];
  double* block = new double[ten];
  HOLDS_OR_UNKNOWN(local, "3 x short");
  check_answer(reinterpret_cast<uintptr_t>(block), "10 x double", "80 bytes", __LINE__);
  delete[] block;
}
__attribute__((used, section(".preinit_array"))) static void (*preinit)() = earliest;

__attribute__((constructor(101))) static void first() { exercise(); }

struct Witness {
  Witness() { exercise(); }
  ~Witness() { exercise(); }
};
static Witness global;
static thread_local Witness per_thread;

__attribute__((destructor(101))) static void last() {
  exercise();
  if (done()) _exit(1);
}

static void* brief(void*) {
  static pthread_key_t key;
  // This runs after the runtime has taken back the thread's shadow stack.
  pthread_key_create(&key, [](void*) { exercise(); });
  pthread_setspecific(key, &per_thread);
  return nullptr;
}

static void* endless(void*) {
  for (;;) exercise();
}

int main() {
  atexit(exercise);
  pthread_t thread;
  pthread_create(&thread, nullptr, brief, &per_thread);
  pthread_join(thread, nullptr);
  pthread_create(&thread, nullptr, endless, nullptr);
  usleep(2000);
}
