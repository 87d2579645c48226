// A reset ends the registrations of one device, so it is not known whether host memory is still pinned.
// on: cuda
// run: device ./test
// passes: 1
#include "check.h"
#include <cuda_runtime_api.h>

int main(void) {
  float* host = malloc(1024 * sizeof *host);
  typeart_space space;
  CHECK(cudaHostRegister(host, 1024 * sizeof *host, 0) == cudaSuccess);
  CHECK(typeart_get_space(host, &space) == TYPEART_OK && space == TYPEART_SPACE_PINNED);
  CHECK(cudaDeviceReset() == cudaSuccess);
  CHECK(typeart_get_space(host, &space) == TYPEART_UNKNOWN_ADDRESS);
  HOLDS(host, "1024 x float");
  CHECK(cudaHostRegister(host, 1024 * sizeof *host, 0) == cudaSuccess);
  CHECK(typeart_get_space(host, &space) == TYPEART_OK && space == TYPEART_SPACE_PINNED);
  return done();
}
