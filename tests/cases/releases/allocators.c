// Each allocator's own ways to free, resize and measure a block. They are found by name, as plain code would bind them.
// run: ./test __libc_free __libc_realloc malloc_usable_size
// passes: 1
// run: LD_PRELOAD=libjemalloc.so.2 ./test dallocx sdallocx rallocx sallocx xallocx malloc_usable_size
// passes: 1
// run: LD_PRELOAD=libtcmalloc_minimal.so.4 ./test tc_free tc_free_sized tc_delete cfree __libc_free tc_realloc tc_malloc_size malloc_usable_size
// passes: 1
// run: LD_PRELOAD=libmimalloc.so.2 ./test free mi_free mi_free_size cfree mi_realloc mi_rezalloc mi_usable_size malloc_usable_size
// passes: 1
#define _GNU_SOURCE
#include "check.h"
#include <dlfcn.h>

int main(int argc, char** argv) {
  for (char** name = argv + 1; *name; name++)
    for (size_t count = 6; count < 1000; count *= 15) {
      size_t (*function)(void*, size_t, size_t, size_t) = dlsym(RTLD_DEFAULT, *name);
      const bool measures = strstr(*name, "usable") || strstr(*name, "malloc_size") || !strcmp(*name, "sallocx");
      const bool expands = !strcmp(*name, "xallocx"), is_sized = strstr(*name, "free_size") || !strcmp(*name, "sdallocx");
      const bool resizes = strstr(*name, "realloc") || strstr(*name, "rezalloc") || !strcmp(*name, "rallocx");
      int *neighbour = malloc(ten * sizeof(int)), *block = malloc(count * sizeof(int));
      char all[32];
      snprintf(all, sizeof all, "%zu x int", count);
      HOLDS(block, all);
      const size_t result = function(block, resizes ? 1 << 20 : is_sized || expands ? count * sizeof(int) : 0, 0, 0);
      HOLDS(block, measures || expands ? all : "unknown");
      CHECK(!(measures || expands) || result >= count * sizeof(int));
      HOLDS(neighbour, "10 x int");
    }
  return done();
}
