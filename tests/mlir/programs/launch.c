#include "check.h"

void launch(long n, float factor);
extern int launches;
static void* seen[2];

void visit(void* input, void* output) {
  HOLDS(seen[0] = input, "16 x float");
  HOLDS(seen[1] = output, "16 x double");
  typeart_space space;
  CHECK(typeart_get_space(input, &space) == TYPEART_OK && space == TYPEART_SPACE_GLOBAL);
  CHECK(typeart_get_space(output, &space) == TYPEART_OK && space == TYPEART_SPACE_MANAGED);
}

int main(void) {
  launch(16, 2);
  CHECK(launches == 1);
  HOLDS(seen[0], "unknown");
  HOLDS(seen[1], "unknown");
  return done();
}
