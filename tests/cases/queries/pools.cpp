// build: $TYPEART --typeart-allocator=take,give '--typeart-allocator=Pool::get:2*1,Pool::put:1' $SOURCE -o test
// run: ./test
// passes: 1
#include "check.h"
#include <CallbackInterface.h>

struct Cell { int id; double value; };

struct Pool {
  double* memory = new double[512];
  size_t used = 0;
  void* get(size_t size, int count) { return reinterpret_cast<char*>(memory) + (used += size * count) - size * count; }
  void put(void* block, void* hint) {}
};

extern "C" void* take(Pool* pool, size_t bytes) { return reinterpret_cast<char*>(pool->memory) + (pool->used += bytes) - bytes; }
extern "C" void give(Pool* pool, void* block) {}
static void* take_checked(Pool* pool, size_t bytes) { return take(pool, bytes); }

NOINLINE static uintptr_t registered_in_local() {
  alignas(8) char local[40000];
  CHECK(typeart_register_range(local + 8, TYPEART_INT_32, 4) == TYPEART_OK);
  HOLDS(local + 12, "3 x int");
  return uintptr_t(local + 8);
}

static void* spare;

template <class T> static T* cached(size_t count) {
  if (spare) return static_cast<T*>(spare);
  return static_cast<T*>(malloc(count * sizeof(T)));
}

struct Shape { int sides; };
struct Circle : Shape { float radius; };
struct Square : Shape { double width; };
static Shape* known;

static Shape* make_shape() { return known ? known : new Circle; }

int main() {
  HOLDS(spare = cached<double>(ten), "10 x double");
  HOLDS(cached<double>(ten), "10 x double");
  HOLDS(cached<int>(3), "80 bytes");
  known = new Square;
  HOLDS(make_shape(), "1 x Square");

  Pool pool;
  auto* ints = static_cast<int*>(take(&pool, ten * 4));
  auto* cells = static_cast<Cell*>(pool.get(sizeof(Cell), 3));
  auto* shorts = static_cast<short*>(take_checked(&pool, ten * sizeof(short)));
  HOLDS(ints, "10 x int");
  HOLDS(&cells[2].value, "1 x double");
  HOLDS(shorts, "10 x short");
  give(&pool, ints);
  HOLDS(ints, "4096 bytes");
  pool.put(cells, nullptr);
  HOLDS(cells, "4056 bytes");
  volatile auto freed = uintptr_t(shorts);
  delete[] pool.memory;
  HOLDS(freed, "unknown");

  char* arena = new char[256];
  CHECK(typeart_register_range(arena + 32, TYPEART_ID_OF(Cell), 4) == TYPEART_OK);
  HOLDS(arena + 48, "3 x Cell");
  HOLDS(arena, "256 x char");
  CHECK(typeart_register_range(arena + 64, TYPEART_FLOAT_32, 2) == TYPEART_OK);
  HOLDS(arena + 32, "224 x char");
  CHECK(typeart_release_range(arena + 64) == TYPEART_OK);
  CHECK(typeart_release_range(arena + 64) == TYPEART_UNKNOWN_ADDRESS);
  HOLDS(arena + 64, "192 x char");
  CHECK(typeart_register_range(arena, 9999, 1) == TYPEART_INVALID_ID);
  CHECK(typeart_register_range(arena, TYPEART_INT_64, SIZE_MAX) == TYPEART_ERROR);
  HOLDS(registered_in_local(), "unknown");

  const auto at = [](uintptr_t address) { return reinterpret_cast<const void*>(address); };
  __typeart_alloc(at(1), TYPEART_INT_16, 3);
  __typeart_alloc_global(at(101), TYPEART_FLOAT_64, 2);
  __typeart_alloc_stack(at(200), TYPEART_INT_32, 1);
  __typeart_alloc_stack_omp(at(300), TYPEART_INT_32, 2);
  HOLDS(3, "2 x short");
  HOLDS(109, "1 x double");
  __typeart_leave_scope(1);
  HOLDS(300, "unknown");
  HOLDS(200, "1 x int");
  __typeart_leave_scope_omp(5);
  HOLDS(200, "unknown");
  __typeart_free(at(1));
  HOLDS(1, "unknown");
  return done();
}
