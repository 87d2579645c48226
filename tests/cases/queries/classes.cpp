// variant: -O2 -g
// variant: -O1 -fsanitize=address,undefined -fno-sanitize=vptr
// run: ASAN_OPTIONS=detect_leaks=0 ./test
// passes: 1
#include "check.h"
#include <initializer_list>
#include <new>

namespace physics {
struct Empty {};
struct Root { long root = 0; };
struct Left : virtual Root { int left = 0; };
struct Right : virtual Root { float right = 0; };
struct Diamond : Left, Right { short own = 0; };
struct Tail { double wide; char narrow; Tail() {} };
struct InTail : Tail { char reuses; };
struct Holder {
  [[no_unique_address]] Empty nothing;
  int first;
  double& reference;
  int Root::* data_member;
  void (Root::*function_member)();
  decltype(nullptr) null;
  static int elsewhere;
};
template <class T> struct Box { T value; };
enum class Level : unsigned char { low };
} // namespace physics
using namespace physics;

struct Counted { int value; ~Counted() { ten = ten; } };
struct alignas(32) WideCounted { int value; ~WideCounted() { ten = ten; } };
struct Watching { double value[2]; Watching() { HOLDS(this, "1 x Watching"); } };
struct Dynamic { virtual ~Dynamic() = default; int value = 0; };
struct NonTrivial { NonTrivial() {} NonTrivial(const NonTrivial&) {} long values[3]; };
typedef struct { int a; } Linked;

struct OwnNew {
  double values[3];
  ~OwnNew() { ten = ten; }
  static void* operator new(size_t bytes) { return static_cast<char*>(malloc(bytes + 16)) + 16; }
  static void* operator new[](size_t bytes) { return malloc(bytes); }
  static void operator delete(void* block) { free(static_cast<char*>(block) - 16); }
  static void operator delete[](void* block) { free(block); }
};

struct Defaults {
  float* from_default = static_cast<float*>(malloc(ten * 4));
  Counted* from_list;
  Defaults() : from_list(new Counted[ten]) {}
};
static long* from_global = static_cast<long*>(malloc(80));

NOINLINE static void by_reference(const double& value) { HOLDS(&value, "1 x double"); }
NOINLINE static void by_move(Box<unsigned>&& box) { HOLDS(&box, "1 x physics::Box<unsigned int>"); }
NOINLINE static void by_value(NonTrivial copy) { HOLDS(copy.values + 1, "2 x long int"); }
NOINLINE static void by_list(std::initializer_list<short> list) { HOLDS(list.begin(), "3 x short"); }
NOINLINE static void by_default(const Box<int>& box = {1}) { HOLDS(&box, "1 x physics::Box<int>"); }
NOINLINE static void allocate(void*& block, size_t bytes) { block = malloc(bytes); }
static NonTrivial built_in_place(bool is_whole) {
  NonTrivial result;
  if (is_whole) HOLDS(&result, "1 x NonTrivial");
  return result;
}
template <class T> T* make() { return static_cast<T*>(malloc(ten * sizeof(T))); }

int main() {
  Diamond local;
  for (Diamond* diamond : {&local, new Diamond}) {
    HOLDS(diamond, "1 x physics::Diamond");
    HOLDS(static_cast<Right*>(diamond), "1 x physics::Right");
    HOLDS(static_cast<Root*>(diamond), "1 x physics::Root");
    HOLDS(&diamond->right, "1 x float");
    HOLDS(&diamond->own, "1 x short");
  }
  InTail in_tail;
  HOLDS(&in_tail.reuses, "1 x char");
  double target = 0;
  Holder holder{{}, 0, target};
  HOLDS(&holder.data_member, "1 x ptr");
  HOLDS(&holder.function_member, "2 x ptr");
  HOLDS(&holder.null, "1 x nullptr_t");
  HOLDS(new Level[ten], "10 x physics::Level");
  HOLDS(new char8_t[ten], "10 x char8_t");
  HOLDS(new wchar_t[ten], "10 x wchar_t");
  HOLDS(make<Linked>(), "10 x Linked");
  HOLDS(make<Box<Box<int>>>(), "10 x physics::Box<physics::Box<int> >");

  typeart_struct_layout layout;
  CHECK(typeart_resolve_type_id(TYPEART_ID_OF(Dynamic), &layout) == TYPEART_OK);
  CHECK(layout.num_members == 2 && layout.member_types[0] == TYPEART_VTABLE_POINTER);

  HOLDS(new Counted[3], "3 x Counted");
  HOLDS(new Counted[ten - 10], "unknown");
  HOLDS(new (std::nothrow) Counted[ten], "10 x Counted");
  HOLDS(new Counted[ten][2], "20 x Counted");
  auto* wide = new WideCounted[ten];
  HOLDS(wide + 9, "1 x WideCounted");
  volatile auto freed = uintptr_t(wide);
  delete[] wide;
  HOLDS(freed, "unknown");
  HOLDS((new long[ten]{1, 2, 3}), "10 x long int");
  HOLDS(reinterpret_cast<char*>(new float[ten]), "10 x float");
  delete new Watching;

  auto* own = new OwnNew;
  HOLDS(own, "1 x OwnNew");
  freed = uintptr_t(own);
  delete own;
  HOLDS(freed, "unknown");
  HOLDS(new OwnNew[ten], "10 x OwnNew");

  Defaults defaults;
  HOLDS(defaults.from_default, "10 x float");
  HOLDS(defaults.from_list, "10 x Counted");
  HOLDS(from_global, "10 x long int");
  HOLDS([](auto tag) { return static_cast<decltype(tag)*>(malloc(ten * 2)); }(short{}), "10 x short");

  const size_t count = ten;
  void* storage = ::operator new(ten * 8);
  HOLDS(new (storage) double[count], "10 x double");
  HOLDS(new (storage) int[2 * ten], "20 x int");
  HOLDS(new (storage) short[ten], "80 bytes");
  HOLDS(new (storage) long[count], "10 x long int");
  HOLDS(new (storage) float, "80 bytes");
  HOLDS(new (malloc(4096)) Dynamic, "4096 bytes");

  HOLDS(new (new char[80]) double[count], "10 x double");
  alignas(8) static unsigned char lasting[16];
  alignas(8) unsigned char buffer[16];
  for (unsigned char* raw : {lasting, buffer}) {
    HOLDS(new (raw) int, "16 x unsigned char");
    HOLDS(new (raw) double[2], "2 x double");
    HOLDS(new (raw) int, "16 bytes");
  }
  float* by_name;
  allocate(reinterpret_cast<void*&>(by_name), 40);
  HOLDS(by_name, "10 x float");

  built_in_place(true);
  const Box<NonTrivial> boxed{built_in_place(false)};
  HOLDS(&boxed, "1 x physics::Box<NonTrivial>");
  by_default();
  by_reference(double(ten));
  by_move({1});
  by_value(NonTrivial());
  by_list({short(ten), 2, 3});
  const Box<long>& extended = Box<long>{long(ten)};
  HOLDS(&extended, "1 x physics::Box<long>");
  return done();
}
