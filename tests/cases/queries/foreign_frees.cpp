// Blocks that code without instrumentation frees, however the runtime came into the process.
// build: $PLAIN -shared -fPIC $SOURCE -DFOREIGN -o libforeign.so; cp libforeign.so liblate.so; cp libforeign.so libdeep.so
// build: $TYPEART -shared -fPIC $SOURCE -DCHECKER ./libforeign.so -o libchecker.so
// build: $TYPEART $SOURCE -o instrumented; $PLAIN $SOURCE -o plain
// build: $PLAIN $SOURCE -fno-pic -no-pie -Wl,-z,now,--no-as-needed ./libchecker.so ./libforeign.so -o linked
// run: ./instrumented; ./plain; ./linked
// passes: 9
// run: export LD_PRELOAD=libjemalloc.so.2; ./instrumented; ./plain
// passes: 6
// run: export LD_PRELOAD=libtcmalloc_minimal.so.4; ./instrumented; ./plain
// passes: 6
#include <cerrno>
#include <cstdint>
#include <cstdlib>
#include <dlfcn.h>
#include <sys/mman.h>

#ifdef FOREIGN
static void (*volatile stored)(void*) = free;
extern "C" void release(void* block, int way) {
  if (way == 0) free(block);
  if (way == 1) stored(block);
  if (way == 2) stored(realloc(block, 1 << 20));
  if (way == 3) delete[] static_cast<double*>(block);
  if (way == 4) delete static_cast<double*>(block);
  if (way == 5) munmap(block, 8);
}
#elif defined CHECKER
#include "check.h"
#include <initializer_list>
extern "C" void release(void* block, int way);

static double variable[2];
static thread_local int per_thread[2];

static double* allocate(int way) {
  if (way == 3) return new double[1];
  if (way == 4) return new double;
  if (way == 5) return static_cast<double*>(mmap(nullptr, 8, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  return static_cast<double*>(malloc(8));
}

// Only where the runtime or tcmalloc comes before the C library, and until a library binds deeply.
static bool tracks_mappings() {
  const bool is_first = strstr(program_invocation_name, "instrumented") || dlsym(RTLD_DEFAULT, "tc_free");
  return is_first && !dlopen("./libdeep.so", RTLD_LAZY | RTLD_NOLOAD);
}

struct Survivor { long id; };

extern "C" int run(void (*from_program)(void*), void** left) {
  auto* late = reinterpret_cast<decltype(&release)>(dlsym(dlopen("./liblate.so", RTLD_LAZY), "release"));
  for (auto* foreign : {&release, late})
    for (int way = 0; way < 6; way++) {
      double *neighbour = allocate(way), *block = allocate(way);
      const char* held = way == 5 && !tracks_mappings() ? "unknown" : "1 x double";
      HOLDS(block, held);
      foreign(block, way);
      HOLDS(block, "unknown");
      HOLDS(neighbour, held);
    }
  // Such a library finds glibc's functions first, so it cannot be used beside another allocator.
  if (!getenv("LD_PRELOAD"))
    for (int way : {0, 2}) {
      double* block = allocate(way);
      reinterpret_cast<decltype(&release)>(dlsym(dlopen("./libdeep.so", RTLD_LAZY | RTLD_DEEPBIND), "release"))(block, way);
      HOLDS(block, "unknown");
    }
  double* block = allocate(0);
  from_program(block);
  HOLDS(block, "unknown");
  HOLDS(variable, "2 x double");
  HOLDS(per_thread, "2 x int");
  left[0] = variable, left[1] = per_thread, left[2] = new Survivor[3];
  return done();
}
#else
int main() {
  for (int round = 0; round < 3; round++) {
    void *library = dlopen("./libchecker.so", RTLD_NOW), *left[3];
    struct { void* address; int id; size_t count, rest[3]; } info;
    const auto ask = reinterpret_cast<int (*)(void*, void*)>(dlsym(library, "typeart_get_type"));
    if (reinterpret_cast<int (*)(void (*)(void*), void**)>(dlsym(library, "run"))([](void* block) { free(block); }, left)) return 1;
    dlclose(library);
    const bool is_unloaded = !dlopen("./libchecker.so", RTLD_NOW | RTLD_NOLOAD);
    if ((ask(left[0], &info) != 0) != is_unloaded || (ask(left[1], &info) != 0) != is_unloaded) return 2;
    if (ask(left[2], &info) != 0 || info.count != 3) return 3;
  }
}
#endif
