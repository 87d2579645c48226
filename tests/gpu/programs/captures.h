// Host pointers in lambdas. `pageable` is one in the faulty run, and `unused` always.

template <class T> struct Array {
  T* items;
  int count;
  __host__ __device__ T& operator()(int i) const { return items[i]; }
  __host__ __device__ int size() const { return count; }
};

// Frameworks put the lambda into a struct, beside pointers of their own.
template <class Body> struct Loop { float* scratch; Body body; };
template <class Body> Loop<Body> loop(float* scratch, Body body) { return {scratch, body}; }
#define BODY [=] __host__ __device__(int i)

struct Solver {
  int steps;
  void step(float* device) {
    apply<<<1, 1>>>(BODY { device[i] = steps; }); // expect if out-of-reach: address-space "the capture 'this'"
  }
};

void lambdas(float* device, float* wrong, float* pageable, float* unused) {
  const Array<float> on_gpu{device, 1}, on_host{pageable, 1}, shape{unused, 1};
  const Mirror mirror{unused, device};
  const int n = 1;
  bool has_bias = !device;
  apply<<<1, 1>>>([=] __device__() { wrong[0] = 0; }); // expect: type-mismatch "the capture 'wrong'"
  apply<<<1, 1>>>([=] __device__() { pageable[0] = 0; }); // expect if out-of-reach: address-space
  apply<<<1, 1>>>(loop(device, BODY { pageable[i] = 0; })); // expect if out-of-reach: address-space
  apply<<<1, 1>>>(loop(device, BODY { on_host(i) = 0; })); // expect if out-of-reach: address-space "the capture 'on_host'"
  apply<<<1, 1>>>(BODY { if (i < n) device[i] = pageable[i]; }); // expect if out-of-reach: address-space
  apply<<<1, 1>>>(loop(device, BODY { on_gpu(i) += on_host(i); })); // expect if out-of-reach: address-space
  if (faulty) Solver().step(device);

  apply<<<1, 1>>>([device, unused] __device__(int i) { device[i] = 0; });
  apply<<<1, 1>>>(BODY { (void)unused, device[i] = 0; });
  apply<<<1, 1>>>(BODY { mirror.device[i] = on_gpu(i); });
  apply<<<1, 1>>>(BODY { on_gpu(i) = shape.size(); });
  apply<<<1, 1>>>(BODY { return shape.size(); });
  apply<<<1, 1>>>(BODY { device[i] = has_bias ? unused[i] : 0; });
  apply<<<1, 1>>>([=, mode = n - 1] __device__(int i) { device[i] = mode ? unused[i] : 0; });
  apply<<<1, 1>>>(BODY { const int mode = has_bias; device[i] = mode == 1 ? unused[i] : 0; });
  apply<<<1, 1>>>(BODY { device[i] = 0; if (!has_bias) return; device[i] += unused[i]; });
  apply<<<1, 1>>>(BODY {
    (void)device, (void)unused;
#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
    device[i] = 0;
#else
    unused[i] = 0;
#endif
  });
}
