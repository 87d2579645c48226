// A function that starts with many calls has the runtime keep its frame. Its locals come and go as any others do.
// run: ./test
// passes: 1
// run: $TYPEART -S -emit-llvm $SOURCE -o - | grep -o '@__typeart_frame_[a-z]*' | sed 's/.*_//' | sort -u
// stdout: close
// stdout: extend
// stdout: fill
// stdout: open
#include "check.h"
#include <setjmp.h>

static volatile int calls;
static volatile uintptr_t seen[2];
static jmp_buf target;

NOINLINE static void work() { calls = calls + 1; }
#define BUSY work(), work(), work(), work()

enum class Exit { returning, throwing, jumping };

NOINLINE static void leave(Exit exit) {
  if (exit == Exit::throwing) throw 1;
  if (exit == Exit::jumping) longjmp(target, 1);
}

NOINLINE static void six_locals(int depth, Exit exit) {
  char a[9000];
  short b[2];
  int c[3];
  float d[4];
  double e[5], f[6];
  BUSY;
  seen[0] = (uintptr_t)a, seen[1] = (uintptr_t)f;
  if (depth != 0) six_locals(depth - 1, exit);
  HOLDS(a, "9000 x char"), HOLDS(b, "2 x short"), HOLDS(c, "3 x int");
  HOLDS(d, "4 x float"), HOLDS(e, "5 x double"), HOLDS(f, "6 x double");
  leave(exit);
}

NOINLINE static void only_scoped_locals() {
  BUSY;
  {
    float first[4];
    HOLDS(first, "4 x float");
  }
  {
    int second[4];
    HOLDS(second, "4 x int");
  }
  for (size_t step = 0; step < ten; step++) {
    short looped[8];
    HOLDS(looped, "8 x short");
  }
}

struct Large {
  double values[8];
};

NOINLINE static void by_value(Large parameter) {
  BUSY;
  HOLDS(&parameter.values[1], "7 x double");
}

NOINLINE static void all_exits() {
  int outer[7];
  BUSY;
  static const Exit exits[] = {Exit::returning, Exit::throwing, Exit::jumping};
  for (const Exit exit : exits) {
    try {
      if (setjmp(target) == 0) six_locals(3, exit);
    } catch (int) {
    }
    HOLDS(seen[0], "unknown"), HOLDS(seen[1], "unknown"), HOLDS(outer, "7 x int");
  }
}

int main() {
  all_exits();
  only_scoped_locals();
  static Large large;
  large.values[ten % 8] = 1;
  void (*volatile call)(Large) = by_value;
  call(large);
  return done();
}
