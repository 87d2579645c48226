// The smallest blocks side by side, from allocators that pack them more and less tightly.
// build: $TYPEART $SOURCE -o usual; $TYPEART $SOURCE -DPOOL -o pool; $TYPEART $SOURCE -DPOOL -static-libstdc++ -o hidden
// run: ./usual; ./pool; ./hidden
// passes: 3
// run: LD_PRELOAD=libjemalloc.so.2 ./usual; LD_PRELOAD=libtcmalloc_minimal.so.4 ./usual
// passes: 2
#include "check.h"

#ifdef POOL
NOINLINE void* operator new[](size_t size) {
  static char* next = static_cast<char*>(malloc(1 << 20));
  char* const block = next;
  next += (size + 15) / 16 * 16;
  return block;
}
NOINLINE void operator delete[](void*) noexcept {}
#endif

int main() {
  constexpr int pairs = 100;
  int* small[pairs];
  double* large[pairs];
  for (int i = 0; i < pairs; i++) {
    small[i] = new int[ten - 8];
    large[i] = new double[ten - 9 + i % 5];
  }
  for (int i = 0; i < pairs; i++) {
    HOLDS(small[i], "2 x int");
    HOLDS(large[i] + i % 5, "1 x double");
  }
  for (int i = 0; i < pairs; i++) delete[] small[i];
  for (int i = 0; i < pairs; i++) HOLDS(large[i] + i % 5, "1 x double");
  return done();
}
