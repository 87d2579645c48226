// Plain code frees and resizes the blocks of OpenMP's allocator.
// build: $PLAIN -fopenmp -c -fPIC -DFOREIGN $SOURCE -o foreign.o; $TYPEART -fopenmp $SOURCE foreign.o -o usual
// build: $TYPEART -fopenmp -fsanitize=address $SOURCE foreign.o -o sanitized
// build: $TYPEART -fopenmp -c $SOURCE -o main.o; $TYPEART -static main.o foreign.o -lgomp -o static 2>warnings
// build: $TYPEART -fopenmp -shared -fPIC -Dmain=run $SOURCE foreign.o -o liblate.so; $TYPEART -DHOST $SOURCE -o host
// run: ./usual; ASAN_OPTIONS=detect_leaks=0 ./sanitized; ./static; ./host
// passes: 4
#ifdef HOST
#include <dlfcn.h>
int main(void) { return ((int (*)(void))dlsym(dlopen("./liblate.so", RTLD_LAZY), "run"))(); }
#elif defined FOREIGN
#include <omp.h>
void release(void* block) { omp_free(block, omp_null_allocator); }
void* grow(void* block) { return omp_realloc(block, 1 << 20, omp_default_mem_alloc, omp_default_mem_alloc); }
#else
#include "check.h"
#include <omp.h>
void release(void*), *grow(void*);

int main(void) {
  double *a = omp_alloc(4 * sizeof *a, omp_default_mem_alloc), *b = omp_alloc(5 * sizeof *b, omp_default_mem_alloc);
  HOLDS(a, "4 x double");
  release(a);
  HOLDS(a, "unknown");
  HOLDS(b, "5 x double");
  release(grow(b));
  HOLDS(b, "unknown");
  return done();
}
#endif
