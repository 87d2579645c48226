// The allocator is part of the program: glibc's in a static link, or its own. A block that was measured keeps its count.
// build: $TYPEART $SOURCE -static -o static; $TYPEART $SOURCE -DOWN -o own
// build: $TYPEART $SOURCE -DOWN -DUNMEASURED -static -o bfd; $TYPEART $SOURCE -DOWN -DUNMEASURED -static -fuse-ld=lld -o lld
// run: TYPEART_LOG=on ./static 2>trace; ./own; ./bfd; ./lld
// passes: 4
// run: grep -c 'bounds 0x.*: 5 x int' trace; TYPEART_LOG=on ./own 2>&1 | grep -c 'bounds 0x.*: 5 x int'
// stdout: 1
// stdout: 1
#include "check.h"
#include <malloc.h>

#ifdef OWN
static _Alignas(16) char memory[1 << 20];
static size_t used;
NOINLINE void* malloc(size_t size) { return memory + (used += size / 64 * 64 + 64) - (size / 64 * 64 + 64); }
void* calloc(size_t count, size_t size) { return malloc(count * size); }
void* realloc(void* block, size_t size) { return block ? memmove(malloc(size), block, size) : malloc(size); }
void free(void* block) {}
#ifndef UNMEASURED
NOINLINE size_t malloc_usable_size(void* block) { return 64; }
#endif
#endif

int main(void) {
  int* block = malloc((ten - 5) * sizeof *block);
#ifndef UNMEASURED
  CHECK(malloc_usable_size(block) > 5 * sizeof *block);
#endif
  HOLDS(block, "5 x int");
  return done();
}
