// Precompiled headers, modules and constant evaluation all meet the front end's markers.
// build: $TYPEART -DHEADER -x c++-header $SOURCE -fpch-instantiate-templates -o header.pch
// build: $TYPEART -DMODULE -E $SOURCE | sed -n 's/^UNIT //p' >shapes.cppm
// build: $TYPEART -c shapes.cppm -fmodule-output=shapes.pcm -o shapes.o
// build: $TYPEART -include-pch header.pch -fmodule-file=shapes=shapes.pcm $SOURCE shapes.o -o test
// run: ./test
// passes: 1
#ifdef HEADER
#undef HEADER
#include "check.h"
#include <numeric>
#include <vector>

inline float* from_header(size_t count) { return static_cast<float*>(malloc(count * 4)); }
struct Factory {
  virtual void* make() { return malloc(3 * sizeof(short)); }
};
constexpr int sum(int count) {
  std::vector<int> values(count, 0);
  std::iota(values.begin(), values.end(), 1);
  return std::accumulate(values.begin(), values.end(), 3);
}
#elif defined MODULE
UNIT module;
UNIT extern "C" void* malloc(unsigned long);
UNIT export module shapes;
UNIT export inline long* inline_longs(int count) { return static_cast<long*>(malloc(count * 8)); }
UNIT export template <class T> T* instances(int count) { return static_cast<T*>(malloc(count * sizeof(T))); }
UNIT export long* longs() { return instances<long>(1) ? inline_longs(2) : static_cast<long*>(malloc(8)); }
#else
import shapes;

constexpr const int& larger(const int& a, const int& b) { return a < b ? b : a; }
template <int count> constexpr int at_least() { return larger(count + 1, 3); }
template int at_least<5>();
int uses_before() { return sum(int(ten)) + at_least<5>(); }
static_assert(sum(4) == 13 && at_least<5>() == 6);
constinit int initialised = sum(3);

int main() {
  CHECK(uses_before() == 64 && initialised == 9);
  HOLDS(from_header(ten), "10 x float");
  Factory* volatile factory = new Factory;
  HOLDS(factory->make(), "3 x short");
  HOLDS(std::vector<int>(ten).data(), "10 x int");
  HOLDS(longs(), "2 x long int");
  HOLDS(inline_longs(3), "3 x long int");
  HOLDS(instances<long>(4), "4 x long int");
  HOLDS(instances<double>(5), "5 x double");
  return done();
}
#endif
