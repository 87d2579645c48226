#include <thrust/device_vector.h>

__device__ float twice(float value);
__global__ void grow(float* values) { *values = twice(*values); }

void run(bool faulty) {
  thrust::device_vector<float> floats(10);
  thrust::device_vector<double> doubles(10);
  grow<<<1, 1>>>(faulty ? (float*)doubles.data().get() : floats.data().get());
}
