// Each block of a wrapper is device memory with its caller's type, and not only the first.
// on: cuda
// run: device ./test
// reports: none
// run: device ./test faulty
// reports: marked
__global__ void scale(float* values) {}
__attribute__((noinline)) void* on_device(size_t bytes) {
  void* block;
  return cudaMalloc(&block, bytes) == cudaSuccess ? block : nullptr;
}
int main(int argc, char**) {
  float host[9] = {};
  for (int round = 0; round < 3; round++) {
    float* values = static_cast<float*>(on_device(8 * sizeof(float)));
    void* volatile untyped = values;
    const size_t bytes = (argc > 1 && round == 2 ? 9 : 8) * sizeof(float);
    cudaMemcpy(untyped, host, bytes, cudaMemcpyHostToDevice); // expect: buffer-overflow "8 x float" "on the device"
    scale<<<1, 8>>>(values);
    cudaFree(untyped);
  }
}
