// A kernel gets a block that was allocated for another type.
// on: cuda hip
// run: device ./test
// reports: none
// run: device ./test faulty
// reports: marked
#ifdef __HIP__
#include <hip/hip_runtime.h>
#define cudaMalloc hipMalloc
#endif
__global__ void scale(float* values) {}
int main(int argc, char**) {
  float* floats;
  double* doubles;
  if (cudaMalloc(&floats, 4 * sizeof(float)) || cudaMalloc(&doubles, 4 * sizeof(double))) return 1;
  scale<<<1, 4>>>(argc > 1 ? (float*)doubles : floats); // expect: type-mismatch "'doubles' is 4 x double"
}
