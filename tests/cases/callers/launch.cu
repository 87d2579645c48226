// A launch is checked inside the kernel's stub, which is no frame of its stack.
// on: cuda hip
// files: parts/stacks.sh
// build: $TYPEART -g $SOURCE $LIBS -o test; $TYPEART $SOURCE $LIBS -o bare
// run: device ./test
// reports: none
// run: device ./test faulty
// reports: marked
// run: device bash stacks.sh 66 ./test faulty
// stdout: [copy] < main [upload]
// stdout: [launch] < main [run]
// run: device bash stacks.sh 66 ./bare faulty
// stdout: [copy] < main, hint
// stdout: [launch] < main
#ifdef __HIP__
#include <hip/hip_runtime.h>
#define cudaMalloc hipMalloc
#define cudaMemcpy hipMemcpy
#define cudaMemcpyHostToDevice hipMemcpyHostToDevice
#endif
__global__ void scale(float* values) {}
template <class T> void upload(T* to, const T* from, int count) {
  cudaMemcpy(to, from, count * sizeof(T), cudaMemcpyHostToDevice); // @copy // expect: buffer-overflow
}
void run(void* values) {
  scale<<<1, 4>>>((float*)values); // @launch // expect: type-mismatch
}
int main(int argc, char**) {
  float *floats, host[4] = {};
  double* doubles;
  if (cudaMalloc(&floats, 8 * sizeof(float)) || cudaMalloc(&doubles, 4 * sizeof(double))) return 1;
  upload(floats, host, 3 + argc);            // @upload
  run(argc > 1 ? (void*)doubles : floats);   // @run
}
