#include "check.h"

void launch(long n, float factor);
extern int launches;
static void* seen[2];

void visit(void* input, void* output) {
  HOLDS(seen[0] = input, "16 x float");
  HOLDS(seen[1] = output, "16 x double");
}

int main(void) {
  launch(16, 2);
  CHECK(launches == 1);
  HOLDS(seen[0], "unknown");
  HOLDS(seen[1], "unknown");
  return done();
}
