// A new block wins over the records of blocks whose release nobody could see.
// build: $PLAIN -shared -fPIC -DALLOCATOR $SOURCE -o librewinding.so; $TYPEART $SOURCE ./librewinding.so -o test
// run: ./test
// passes: 1
#include <stddef.h>

#ifdef ALLOCATOR
static _Alignas(4096) char memory[1 << 24];
static size_t used;
void* malloc(size_t size) { return memory + (used += (size + 7) / 8 * 8) - (size + 7) / 8 * 8; }
void* calloc(size_t count, size_t size) { return malloc(count * size); }
void free(void* block) {}
void rewind_to(void* block) { used = (char*)block - memory; }
#else
#include "check.h"
void rewind_to(void*);

int main(void) {
  const size_t counts[] = {1, 2, 5, 16, 63, 64, 700, 5000, 100000};
  char expected[32];
  void* const base = malloc(ten * 8);
  for (int old = 0; old < 9; old++)
    for (int new = 0; new < 9; new++)
      for (int shift = 0; shift <= 24; shift += 8) {
        rewind_to(base);
        for (size_t filled = 0; filled <= counts[new]; filled += counts[old]) {
          float* stale = malloc(2 * counts[old] * sizeof *stale);
          CHECK(stale != NULL);
        }
        rewind_to((char*)base + shift);
        double* fresh = malloc(counts[new] * sizeof *fresh);
        for (size_t at = 0; at < counts[new]; at += 1 + at / 40) {
          snprintf(expected, sizeof expected, "%zu x double", counts[new] - at);
          HOLDS(fresh + at, expected);
        }
      }
  return done();
}
#endif
