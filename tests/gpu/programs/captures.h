// Host pointers in lambdas. `pageable` is one in the faulty run, and `unused` always.

template <class T> struct Array {
  T* items;
  int count;
  __host__ __device__ T& operator()(int i) const { return items[i]; }
  __host__ __device__ int size() const { return count; }
  __host__ __device__ int rows() const { return count; }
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

struct Grid {
  float step, *coordinates;
  void measure() { apply<<<1, 1>>>([*this] __host__ __device__(int i) { return step * i; }); }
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
  apply<<<1, 1>>>(BODY { for (int k = 0; k < 3; k++) device[i] += pageable[k]; }); // expect if out-of-reach: address-space
  apply<<<1, 1>>>(BODY { for (int k = i; k < n; k++) device[k] += pageable[k]; }); // expect if out-of-reach: address-space
  if (faulty) Solver().step(device);

  apply<<<1, 1>>>([device, unused] __device__(int i) { device[i] = 0; });
  apply<<<1, 1>>>(BODY { (void)unused, device[i] = 0; });
  apply<<<1, 1>>>(BODY { mirror.device[i] = on_gpu(i); });
  apply<<<1, 1>>>(BODY { on_gpu(i) = shape.size(); });
  apply<<<1, 1>>>(BODY { return shape.size(); });
  apply<<<1, 1>>>(BODY { device[i] = has_bias ? unused[i] : 0; });
  apply<<<1, 1>>>([=, mode = n - 1] __device__(int i) { device[i] = mode ? unused[i] : 0; });
  apply<<<1, 1>>>(BODY { const int mode = has_bias; device[i] = mode == 1 ? unused[i] : 0; });
  int none = 0;
  apply<<<1, 1>>>(BODY { for (int k = 0; k < none; k++) device[i] += unused[k]; });
  apply<<<1, 1>>>(BODY { int mode = none; device[i] = 0; if (mode == 7) device[i] += unused[i]; });
  apply<<<1, 1>>>(BODY { auto get = [&] { return unused[i]; }; device[i] = has_bias ? get() : 0; });
  Grid grid{0.5f, unused};
  grid.measure();
  apply<<<1, 1>>>([=] __device__(int i) { printf("%f", grid.step * i); });
  apply<<<1, 1>>>(BODY { return grid.step * i + shape.rows(); });
  apply<<<1, 1>>>(BODY { return [&] { return grid.step * i; }(); });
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
