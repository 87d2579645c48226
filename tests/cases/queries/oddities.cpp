// C++ that a rewriting front end could trip over.
// variant: -O2 -std=c++14 -g
// variant: -O1 -fno-exceptions -fno-rtti -gline-tables-only -fopenmp
// run: ./test
// passes: 1
#include "check.h"
#include <functional>
#include <new>
#include <string>
#include <tuple>
#include <vector>

static int alive, copies;
struct Tracked {
  int values[2] = {1, 2};
  Tracked() { alive++; }
  Tracked(const Tracked&) { alive++, copies++; }
  ~Tracked() { alive--; }
  const Tracked& self() const { return *this; }
};
struct Derived : Tracked { using Tracked::Tracked; };
struct Holder { const Tracked& held; };
union Either { int whole; Tracked tracked; Either() {} ~Either() {} };
struct Arena { char memory[256]; };
struct Bits { unsigned low : 3; };

void* operator new(size_t, Arena& arena) { return arena.memory; }
void operator delete(void*, Arena&) {}

// The program's own operator new, with a header.
void* operator new(size_t bytes) { return static_cast<char*>(malloc(bytes + 16)) + 16; }
void operator delete(void* block) noexcept { if (block) free(static_cast<char*>(block) - 16); }
void operator delete(void* block, size_t) noexcept { operator delete(block); }

static Tracked make() { return Tracked(); }
static int first(const Tracked& tracked = make().self()) { return tracked.values[0]; }
static int twice(const unsigned& value) { return 2 * value; }
template <class T> T* with_default(T* block = static_cast<T*>(malloc(4 * sizeof(T)))) { return block; }
template <class... Ts> void* summed() { const size_t sizes[] = {sizeof(Ts)...}; return malloc(sizes[0]); }
static const Tracked& forever = make();
thread_local std::vector<short> per_thread(3);

int main() {
  const int before = alive;
  {
    Tracked elided = Tracked(make());
    const Tracked& base = Derived();
    const int& member = Tracked().values[1];
    Holder holder{make()};
    const Tracked& picked = ten ? make() : make();
    CHECK(alive == before + 5 && copies == 0 && member == 2 && first() == 1);
    HOLDS(&base, "1 x Derived");
    HOLDS(&picked, "1 x Tracked");
    HOLDS(&holder.held, "1 x Tracked");
    CHECK((ten ? make().self().values[0] : first(Tracked())) == 1 && twice(Bits{3}.low) == 6);
  }
  CHECK(alive == before && forever.values[1] == 2);
  int sum = 0;
  for (const std::string& word : {std::string("ab"), std::string(40, 'c')}) sum += int(word.size());
  CHECK(sum == 42);

  HOLDS(with_default<int>(), "4 x int");
  HOLDS(with_default<double>(), "4 x double");
  HOLDS((summed<int, long>()), "4 bytes");
  HOLDS(per_thread.data(), "3 x short");
  Either either;
  HOLDS(new (&either.tracked) Tracked, "1 x Either");
  Arena arena;
  HOLDS(new (arena) Tracked, "1 x Arena");
  auto* replaced = new long[ten];
  HOLDS(replaced, "10 x long int");
  volatile auto freed = uintptr_t(replaced);
  delete[] replaced;
  HOLDS(freed, "unknown");

  struct Local { float x; };
  const auto capturing = [block = static_cast<Local*>(malloc(8)), inner = make()] { return block; };
  HOLDS(capturing(), "2 x Local");
  std::function<void*(size_t)> erased = [](size_t bytes) { return malloc(bytes); };
  HOLDS(static_cast<int*>(erased(ten * sizeof(int))), "10 x int");
  return done();
}
