// Locals share an entry of their frame only if they never live at once, whatever the order of their code.
// run: ./test
// passes: 1
#include "check.h"

NOINLINE static void may_throw(bool does) {
  if (does) throw 1;
}

NOINLINE static void scopes(int round) {
  for (size_t step = 0; step < ten; step++) {
    float outer[2];
    HOLDS(outer, "2 x float");
    if (__builtin_expect(step % 3 == 0, 0)) {
      short rare[3];
      HOLDS(rare, "3 x short");
      if (round == 1) continue;
    } else {
      try {
        double thrown_past[4];
        HOLDS(thrown_past, "4 x double");
        may_throw(round == 2);
        HOLDS(thrown_past, "4 x double");
      } catch (int) {
        int handler[5];
        HOLDS(handler, "5 x int");
        HOLDS(outer, "2 x float");
      }
    }
    HOLDS(outer, "2 x float");
  }
  int last[6];
  HOLDS(last, "6 x int");
}

int main() {
  for (size_t round = 0; round < ten; round++) scopes(static_cast<int>(round));
  return done();
}
