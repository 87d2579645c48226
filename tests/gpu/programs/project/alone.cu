#include <typeart.h>

__global__ void nothing() {}

int main() {
  typeart_space space;
  return typeart_get_space(&space, &space);
}
