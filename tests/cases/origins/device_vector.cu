// The block of a Thrust container is told by the user's line.
// on: cuda
// run: device ./test
// reports: none
// run: device ./test faulty
// reports: marked
#include <thrust/device_vector.h>
__global__ void scale(float* values) {}
int main(int argc, char**) {
  thrust::device_vector<float> floats;
  thrust::device_vector<double> doubles;
  floats.reserve(4);
  doubles.reserve(4);
  float* values = argc > 1 ? (float*)doubles.data().get() : floats.data().get();
  scale<<<1, 4>>>(values); // expect: type-mismatch "device_vector.cu:13:11: note: 'doubles' is 4 x double"
}
