/* A function that gets only a void* asks what it points to. */
#include <RuntimeInterface.h>
#include <stdio.h>
#include <stdlib.h>

struct particle {
  int id;
  double position[3];
};

static void describe(const char* what, const void* pointer) {
  typeart_type_info info;
  if (typeart_get_type(pointer, &info) == TYPEART_OK) {
    printf("%s: %zu x %s\n", what, info.count, typeart_get_type_name(info.type_id));
  } else {
    printf("%s: not known\n", what);
  }
}

int main(void) {
  struct particle* particles = (struct particle*)calloc(100, sizeof *particles);
  int counts[8] = {0};
  describe("particles", particles);
  describe("particles[40].position", particles[40].position);
  describe("counts + 2", counts + 2);
  free(particles);
  return 0;
}
