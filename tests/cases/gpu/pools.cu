// The pieces of Umpire's and RMM's pools have their types and bounds, for as long as they are handed out.
// on: cuda
// files: libraries
// build: clang-22 -isystem toolkit/include -c pool.c; $TYPEART -w $SOURCE pool.o $LIBS -o test
// run: device ./test
// passes: 1
// run: device ./test faulty >/dev/null
// reports: marked
#include "check.h"
#include "pools.h"

__global__ void scale(float* values) {}

int main(int argc, char** argv) {
  const bool faulty = argc > 1 && !strcmp(argv[1], "faulty");
  umpire::Allocator pool;
  double* field = static_cast<double*>(pool.allocate(10 * sizeof(double)));
  float* weights = static_cast<float*>(pool.allocate(6 * sizeof(float)));
  HOLDS(field, "10 x double");
  typeart_space space;
  CHECK(typeart_get_space(weights, &space) == TYPEART_OK && space == TYPEART_SPACE_GLOBAL);
  scale<<<1, 1>>>(faulty ? (float*)field : weights); // expect: type-mismatch "'field' is 10 x double, allocated here on the device"
  cudaMemset(weights, 0, (6 + faulty) * sizeof(float)); // expect: buffer-overflow
  pool.deallocate(field);
  {
    rmm::device_uvector<double> sums(20, nullptr);
    HOLDS(sums.data(), "20 x double");
    sums.resize(10, nullptr);
    HOLDS(sums.data(), "20 x double");
    sums.resize(30, nullptr);
    HOLDS(sums.data(), "30 x double");
    scale<<<1, 1>>>(faulty ? (float*)sums.data() : weights); // expect: type-mismatch "'sums' is 30 x double"
  }
  // Plain code gets the pieces that have held doubles.
  scale<<<1, 1>>>(static_cast<float*>(pool_take(64)));
  scale<<<1, 1>>>(static_cast<float*>(pool_take(64)));
  return done();
}
