// An allocator inside the program that typeart did not compile frees unseen, so its blocks are unknown.
// build: $PLAIN -c -DPOOL $SOURCE -o pool.o; $PLAIN -c -DFOREIGN $SOURCE -o foreign.o; $TYPEART -c $SOURCE -o main.o
// build: $TYPEART -c -DPOOL $SOURCE -o instrumented.o
// build: $TYPEART main.o foreign.o -static-libstdc++ -o library; $TYPEART main.o foreign.o -static -o static
// build: $TYPEART main.o foreign.o instrumented.o -o seen; $TYPEART main.o foreign.o instrumented.o -static -o seen-static
// run: for test in library static seen seen-static; do ./$test '2 x double'; done
// passes: 4
// build: $TYPEART main.o foreign.o pool.o -o exported; $TYPEART main.o foreign.o pool.o -static-libstdc++ -o hidden
// build: $TYPEART main.o foreign.o pool.o -static -o pool-static
// run: for test in exported hidden pool-static; do ./$test unknown; done
// passes: 3
// stderr-matches: ^(typeart: warning: heap blocks were not tracked, since the program has its own 'operator delete'.*\n){3}$
// build: $TYPEART main.o foreign.o -l:libjemalloc_pic.a -o jemalloc
// run: ./jemalloc unknown
// passes: 1
// stderr-has: typeart: warning: heap blocks were not tracked, since the program has its own 'free'
#include <cstdlib>

#ifdef POOL
static void* spare;
void* operator new[](size_t size) {
  void* const block = size == 16 && spare ? spare : malloc(size);
  return spare = nullptr, block;
}
void operator delete[](void* block) noexcept { spare = block; }
#elif defined FOREIGN
int* exchange(double* block) { return delete[] block, new int[4]; }
#else
#include "check.h"
int* exchange(double*);

int main(int, char** argv) {
  double* block = new double[ten - 8];
  HOLDS(block, argv[1]);
  HOLDS(exchange(block), "unknown");
  return done();
}
#endif
