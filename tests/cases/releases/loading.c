// A library that is loaded with its own view of the C library releases memory unseen, so that memory is unknown.
// build: mkdir near; $PLAIN -shared -fPIC -DFOREIGN $SOURCE -o near/libforeign.so
// build: $TYPEART $SOURCE -Wl,--enable-new-dtags,-rpath,'$ORIGIN/near' -o test
// run: ./test usual; ./test deep; ./test apart
// passes: 3
#define _GNU_SOURCE
#include <dlfcn.h>
#include <sys/mman.h>

#ifdef FOREIGN
int unmap(void* start) { return munmap(start, 4096); }
#else
#include "check.h"
#define MAP(size) mmap(0, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)

int main(int argc, char** argv) {
  const bool is_deep = !strcmp(argv[1], "deep"), is_apart = !strcmp(argv[1], "apart");
  double *early = MAP(512 * sizeof *early), *block = malloc(3 * sizeof *block);
  HOLDS(early, "512 x double");
  // Only the program's run path leads to it, so the loader must still see the program as its caller.
  void* library = is_apart ? dlmopen(LM_ID_NEWLM, "libforeign.so", RTLD_NOW)
                           : dlopen("libforeign.so", RTLD_NOW | (is_deep ? RTLD_DEEPBIND : 0));
  int (*unmap)(void*) = dlsym(library, "unmap");
  double* late = MAP(512 * sizeof *late);
  HOLDS(late, is_deep || is_apart ? "unknown" : "512 x double");
  CHECK(library && unmap(early) == 0 && unmap(late) == 0);
  HOLDS(early, "unknown");
  HOLDS(late, "unknown");
  HOLDS(block, is_apart ? "unknown" : "3 x double");
  return done();
}
#endif
