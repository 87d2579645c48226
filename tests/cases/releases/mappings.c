// Plain code moves and replaces mappings.
// build: $PLAIN -c -fPIC -DFOREIGN $SOURCE -o foreign.o
// build: $TYPEART $SOURCE foreign.o -o dynamic; $TYPEART $SOURCE foreign.o -static -o static
// run: ./dynamic; ./static; LD_PRELOAD=libtcmalloc_minimal.so.4 ./dynamic; LD_PRELOAD=libjemalloc.so.2 ./dynamic
// passes: 4
#define _GNU_SOURCE
#include <sys/mman.h>
#define MAP(at, size, flags) mmap(at, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | (flags), -1, 0)

#ifdef FOREIGN
void* replace(void* at) { return MAP(at, 4096, MAP_FIXED); }
void* move(void* from, void* to) { return mremap(from, 4096, 4096, MREMAP_MAYMOVE | MREMAP_FIXED, to); }
#else
#include "check.h"
void *replace(void*), *move(void*, void*);

int main(void) {
  double *a = MAP(0, 1024 * sizeof *a, 0), *b = MAP(0, 512 * sizeof *b, 0), *c = MAP(0, 512 * sizeof *c, 0);
  HOLDS(a, "1024 x double");
  CHECK(replace(a + 512) == a + 512);
  HOLDS(a, "512 x double");
  HOLDS(a + 512, "unknown");
  HOLDS(c, "512 x double");
  CHECK(move(b, c) == c);
  HOLDS(b, "unknown");
  HOLDS(c, "unknown");
  return done();
}
#endif
