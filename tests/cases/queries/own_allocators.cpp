// Programs that replace the allocator. No record of its memory, and none that has ended, may show through.
// build: $PLAIN -c -DFOREIGN $SOURCE -o foreign.o
// build: $TYPEART -DHEADER $SOURCE foreign.o -static-libstdc++ -o header
// build: $TYPEART -DWRAP $SOURCE foreign.o -static -o wrap
// build: $TYPEART -DARENA $SOURCE foreign.o -o arena
// build: $TYPEART -DMAPPING $SOURCE foreign.o -o mapping
// build: printf '{ global: run; local: *; };' >exports
// build: $TYPEART -DPLUGIN -shared -fPIC $SOURCE -Wl,--version-script=exports -o libplugin.so
// build: $TYPEART -DHOST $SOURCE -o host
// run: ./header; ./wrap; ./arena; ./mapping; ./host
// passes: 5
#include <cstdlib>

#ifdef FOREIGN
void* plain_new(size_t size) { return operator new(size); }
void plain_delete(void* block) { operator delete(block); }
void plain_free(void* block) { free(block); }
#else
#include "check.h"
#include <dlfcn.h>
#include <sys/mman.h>
void* plain_new(size_t size);
void plain_delete(void* block);
void plain_free(void* block);
#endif

#ifdef HEADER
NOINLINE void* operator new(size_t size) {
  auto* header = static_cast<size_t*>(malloc(size + 16));
  *header = size;
  return header + 2;
}
NOINLINE void operator delete(void* block) noexcept {
  if (block) free(static_cast<size_t*>(block) - 2);
}

int main() {
  for (size_t count = 1; count < 1000; count *= 3) {
    double* block = new double[count];
    HOLDS(block + count - 1, "1 x double");
    plain_delete(block);
    HOLDS(block, "unknown");
    HOLDS(plain_new(count * 8), "unknown");
  }
  return done();
}
#endif

#ifdef WRAP
extern "C" void __real_free(void* block);
extern "C" void __wrap_free(void* block) { __real_free(block); }

int main() {
  auto* block = static_cast<double*>(malloc(ten * sizeof(double)));
  HOLDS(block, "10 x double");
  plain_free(block);
  HOLDS(block, "unknown");
  return done();
}
#endif

#if defined ARENA || defined PLUGIN
static char* next;
NOINLINE void* operator new[](size_t size) {
  char* const block = next;
  next += (size + 15) / 16 * 16;
  return block;
}
NOINLINE void operator delete[](void*) noexcept {}
#endif

#ifdef ARENA
int main() {
  char* const arena = next = static_cast<char*>(malloc(4096));
  int *first = new int[ten], *second = new int[ten], *third = new int[ten * 20];
  delete[] first;
  HOLDS(first, "unknown");
  HOLDS(second, "10 x int");

  next = arena;
  double* rewound = new double[ten * 3];
  HOLDS(second, "24 x double");
  float* last = new float[ten];
  HOLDS(last, "10 x float");

  free(arena);
  HOLDS(rewound, "unknown");
  HOLDS(third, "unknown");
  HOLDS(last, "unknown");
  return done();
}
#endif

#ifdef MAPPING
struct Header { Header* next; size_t size; };
extern "C" NOINLINE void* malloc(size_t size) noexcept {
  static Header* top;
  if (!top) top = static_cast<Header*>(mmap(nullptr, 1 << 24, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  Header* const header = top;
  top += size / sizeof(Header) + 2;
  return header + 1;
}
extern "C" NOINLINE void free(void*) noexcept {}

int main() {
  HOLDS(plain_new(64), "unknown");
  auto* block = static_cast<double*>(malloc(ten * sizeof(double)));
  HOLDS(block, "10 x double");
  void (*volatile release)(void*) = free;
  release(block);
  HOLDS(block, "unknown");
  return done();
}
#endif

#ifdef PLUGIN
// Loaded after the index has settled on glibc's spacing, so the second block takes the word of the first.
extern "C" int run() {
  alignas(32) static long pool[8];
  next = reinterpret_cast<char*>(pool);
  double *first = new double[ten - 8], *second = new double[ten - 8];
  check_answer(reinterpret_cast<uintptr_t>(first), "2 x double", "64 bytes", __LINE__);
  HOLDS(second, "2 x double");
  return done();
}
#endif

#ifdef HOST
int main() {
  HOLDS(new int[ten], "10 x int");
  return reinterpret_cast<int (*)()>(dlsym(dlopen("./libplugin.so", RTLD_NOW), "run"))();
}
#endif
