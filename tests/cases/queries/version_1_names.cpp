// Under the API of TypeART 1.x a type has the name that Clang gives it in the IR, but for the keyword `class`.
// run: ./test
// stdout: struct.point
// stdout: union.cell
// stdout: struct.pair_t
// stdout: struct.geo::box_t
// stdout: struct.geo::grid
// stdout: struct.geo::grid<geo::grid<int>>::node
// stdout: struct.anon
// stdout: union.anon
// stdout: struct.shape
// stdout: vec4:int32
#define TYPEART_API_VERSION 1
#include <RuntimeInterface.h>
#include <stdio.h>

struct point { double x, y; };
union cell { int index; float value; };
typedef struct { int first, second; } pair_t;
namespace geo {
typedef struct { float low, high; } box_t;
template <class T> struct grid {
  T origin;
  template <int N> struct node { T corners[N]; };
};
}
class shape { public: int sides; };
typedef unsigned lanes __attribute__((vector_size(16)));

template <class T> void show() {
  T value{};
  int id;
  puts(typeart_get_type_id(&value, &id) == TYPEART_OK ? typeart_get_type_name(id) : "unknown");
}

struct { char tag; } unnamed;
union { char tag; short wide; } either;

int main() {
  show<point>();
  show<cell>();
  show<pair_t>();
  show<geo::box_t>();
  show<geo::grid<geo::grid<int>>>();
  show<geo::grid<geo::grid<int>>::node<2>>();
  show<decltype(unnamed)>();
  show<decltype(either)>();
  show<shape>();
  show<lanes>();
}
