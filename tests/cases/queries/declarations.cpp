// Types that one file only declares, and another defines.
// variant: -O2 -g
// build: $TYPEART $SOURCE -c -DDEFINER -o definer.o; $TYPEART $SOURCE -c -o user.o
// build: $TYPEART definer.o user.o -o first; $TYPEART user.o definer.o -o last
// run: ./first
// passes: 1
// run: ./last
// passes: 1
#include "check.h"

struct Handle;
struct Never;
size_t handle_size();
void open(Handle* handle);
// With -g, Clang describes these two only where their constructor or vtable is.
struct Homed { Homed(); int id; double values[2]; };
struct Keyed { virtual void key(); float value; };
struct Outer : Keyed { char tag; Homed homed; };
int id_of_homed();

#ifdef DEFINER
struct Handle { int fd; double timeout; };
size_t handle_size() { return sizeof(Handle); }
void open(Handle* handle) {}
Homed::Homed() {}
void Keyed::key() {}
int id_of_homed() { return TYPEART_ID_OF(Homed); }
#else
int main() {
  auto* handle = static_cast<Handle*>(malloc(handle_size()));
  HOLDS(handle, "1 x Handle");
  HOLDS(reinterpret_cast<char*>(handle) + 8, "1 x double");
  HOLDS(static_cast<Never*>(malloc(ten)), "10 bytes");
  Outer outer;
  HOLDS(outer.homed.values, "2 x double");
  HOLDS(&outer.tag, "1 x char");
  HOLDS(&outer.value, "1 x float");
  CHECK(TYPEART_ID_OF(Homed) == id_of_homed());
  return done();
}
#endif
