#include "faults.h"
#include <complex>
#include <cstring>
#include <typeart.h>
#include <vector>
#ifdef __HIP__
#include <hip/hip_fp16.h>
#define PINNED hipHostMalloc
#define FREE_PINNED hipHostFree
#else
#include <cuda_fp16.h>
#define PINNED cudaMallocHost
#define FREE_PINNED cudaFreeHost
#endif

int faulty;

struct Cell { int id; double mass; };
struct Empty {};
struct Span { float* data; int count; };
struct Mesh { int level; Span rows[2]; };
struct Mirror { float* host; float* device; };

__constant__ float weights[8];
__device__ int counter;

__global__ void floats_in(const float* values) {}
__global__ void range(float* begin, float* end) {}
__global__ void both(float* floats, double* doubles) {}
__global__ void second(int count, char tag, double* values) {}
__global__ void cells_in(Cell* cells) {}
__global__ void span_in(Span span) {}
__global__ void mesh_in(Mesh mesh) {}
__global__ void mirror_in(Mirror mirror) {}
__global__ void __launch_bounds__(64) bounded() {}
template <class T> __global__ void any(T* values) {}
template <class Body> __global__ void apply(Body body) {}
static __global__ void __launch_bounds__(32) local(int* values) {}
namespace {
__global__ void unnamed(int* values) {}
}

template <class T> T* on_device(size_t count) {
  T* block;
  OK(GPU(Malloc)(&block, count * sizeof(T)));
  return block;
}

static void* untyped_wrapper(size_t bytes) {
  void* block;
  OK(GPU(Malloc)(&block, bytes));
  return block;
}

static void* spare;
template <class T> T* from_cache(size_t count) {
  T* block = (T*)spare;
  if (!block) OK(GPU(Malloc)(&block, count * sizeof(T)));
  return block;
}
template <class T> void from_cache(T** block, size_t count) {
  if (spare) *block = (T*)spare;
  else OK(GPU(Malloc)(block, count * sizeof(T)));
}

static bool holds(const void* address, const char* type, size_t count, typeart_space space) {
  typeart_type_info info;
  typeart_space found;
  return !typeart_get_type(address, &info) && !strcmp(typeart_get_type_name(info.type_id), type) && info.count == count &&
         !typeart_get_space(address, &found) && found == space;
}

static bool is_unknown(const void* address) {
  typeart_space space;
  return typeart_get_space(address, &space) == TYPEART_UNKNOWN_ADDRESS;
}

// A pointer that a correct program may carry unused. `strict` doubts every one.
template <class T> T* carried(T* pointer) {
  const char* strict = getenv("TYPEART_STRICT");
  return strict && !strcmp(strict, "on") ? nullptr : pointer;
}

#include "captures.h"
#include "freed.h"
#include "handles.h"
#include "views.h"

static void allocations() {
  float* floats;
  Cell* cells;
  size_t pitch;
  OK(GPU(Malloc)((void**)&cells, 3 * sizeof *cells));
  REQUIRE(holds(cells, "Cell", 3, TYPEART_SPACE_GLOBAL));
  OK(GPU(Free)(cells));
  REQUIRE(is_unknown(cells));
  REQUIRE(GPU(Malloc)(&cells, size_t(1) << 50) != 0 && GPU(GetLastError)() != 0 && is_unknown(cells));
  OK(GPU(MallocManaged)(&floats, 40));
  REQUIRE(holds(floats, "float", 10, TYPEART_SPACE_MANAGED));
  OK(PINNED(&floats, 5 * sizeof(float)));
  REQUIRE(holds(floats + 1, "float", 4, TYPEART_SPACE_PINNED));
  OK(FREE_PINNED(floats));
  REQUIRE(is_unknown(floats));
  OK(GPU(MallocAsync)((void**)&floats, 24, 0));
  REQUIRE(holds(floats, "float", 6, TYPEART_SPACE_GLOBAL));
  OK(GPU(FreeAsync)(floats, 0));
  REQUIRE(is_unknown(floats));
  GPU(MemPool_t) pool = 0;
  OK(GPU(DeviceGetDefaultMemPool)(&pool, 0));
  OK(GPU(MallocFromPoolAsync)(&floats, 28, pool, 0));
  REQUIRE(holds(floats, "float", 7, TYPEART_SPACE_GLOBAL));
  OK(GPU(MallocPitch)((void**)&floats, &pitch, 10 * sizeof(float), 3));
  REQUIRE(holds(floats, "float", 3 * pitch / 4, TYPEART_SPACE_GLOBAL));
  cells = (Cell*)untyped_wrapper(2 * sizeof(Cell));
  REQUIRE(holds(cells, "Cell", 2, TYPEART_SPACE_GLOBAL));
  std::vector<float> host(4096);
  OK(GPU(HostRegister)(host.data(), 4096 * sizeof(float), 0));
  REQUIRE(holds(host.data(), "float", 4096, TYPEART_SPACE_PINNED));
  floats_in<<<1, 1>>>(host.data());
  OK(GPU(HostUnregister)(host.data()));
  REQUIRE(holds(host.data(), "float", 4096, TYPEART_SPACE_HOST));
  OK(GPU(DeviceReset)());
  REQUIRE(is_unknown(cells) && is_unknown(floats));
}

static void launches(float* floats, double* doubles, float* host) {
  float* wrong = OR((float*)doubles, floats);
  int* ints = on_device<int>(8);
  floats_in<<<1, 1>>>(wrong); // expect: type-mismatch
  second<<<1, 1>>>(1, 'x', OR((double*)floats, doubles)); // expect: type-mismatch
  cells_in<<<1, 1>>>(OR((Cell*)floats, on_device<Cell>(2) + 1)); // expect: type-mismatch
  span_in<<<1, 1>>>({wrong, 1}); // expect: type-mismatch
  mesh_in<<<1, 1>>>({0, {{floats, 1}, {wrong, 1}}}); // expect: type-mismatch
  any<<<1, 1>>>(wrong); // expect: type-mismatch
  local<<<1, 1>>>(OR((int*)doubles, ints)); // expect: type-mismatch
  unnamed<<<1, 1>>>(OR((int*)doubles, ints)); // expect: type-mismatch
  any<<<1, 1>>>(OR((int*)floats, ints)); // expect if strict: type-mismatch
  floats_in<<<1, 1>>>(OR(host, floats)); // expect if out-of-reach: address-space
  span_in<<<1, 1>>>({OR(host, floats), 1}); // expect if out-of-reach: address-space
  OK(GPU(GetLastError)());
  bounded<<<1, dim3(8, OR(9, 8))>>>(); // expect: launch-bounds
  local<<<1, OR(33, 32)>>>(ints); // expect: launch-bounds
  floats_in<<<1, OR(1025, 1024)>>>(floats); // expect: launch-bounds
  void* arguments[] = {&wrong};
  GPU(LaunchKernel)((const void*)floats_in, dim3(1), dim3(1), arguments, 0, 0); // expect: type-mismatch
  GPU(LaunchCooperativeKernel)(floats_in, dim3(1), dim3(1), arguments, 0, 0); // expect: type-mismatch
#ifdef __HIP__
  hipLaunchKernelGGL(floats_in, 1, 1, 0, 0, wrong); // expect if hip: type-mismatch
#else
  cudaLaunchConfig_t configuration = {dim3(1), dim3(1)};
  cudaLaunchKernelEx(&configuration, floats_in, wrong); // expect if cuda: type-mismatch
  configuration.blockDim = dim3(OR(65, 64));
  cudaLaunchKernelExC(&configuration, (const void*)bounded, 0); // expect if cuda: launch-bounds
#endif
}

static void idioms(float* floats, double* doubles) {
  any<<<1, 1>>>((float4*)floats);
  any<<<1, 1>>>((double2*)on_device<std::complex<double>>(4));
  any<<<1, 1>>>((__half*)on_device<unsigned short>(4));
  any<<<1, 1>>>((short*)on_device<__half>(4));
  any<<<1, 1>>>((void*)doubles);
  any<<<1, 1>>>((char*)doubles);
  second<<<1, 1>>>(0, 0, (double*)(on_device<char>(512) + 64));
  second<<<1, 1>>>(0, 0, &on_device<Cell>(2)[1].mass);
  floats_in<<<1, 1>>>(nullptr);
  spare = from_cache<float>(16);
  any<<<1, 1>>>(from_cache<double>(8));
  spare = nullptr;
  from_cache(&floats, 16), spare = floats;
  from_cache(&doubles, 8);
  any<<<1, 1>>>(doubles);
  Empty stateless;
  any<<<1, 1>>>(&stateless);
  std::vector<float> pinned(4096);
  plain_pin(pinned.data(), 4096 * sizeof(float));
  floats_in<<<1, 1>>>(pinned.data());
  OK(GPU(HostUnregister)(pinned.data()));
  // The buffer id shows that the block is another.
  floats_in<<<1, 1>>>((float*)plain_replace(on_device<double>(999), 999 * sizeof(double)));
  GPU(Memset)(plain_replace(on_device<double>(1100), 8900), 0, 8900);
  OK(GPU(GetLastError)());
}

static void through_void(void* values) {
  floats_in<<<1, 1>>>((float*)values); // expect: type-mismatch
}

// The second block is likely to start at the end of the first.
static void neighbours() {
  float* floats = on_device<float>(256);
  double* doubles = on_device<double>(128);
  float* end = floats + 256;
  range<<<1, 1>>>(floats, end);
  floats_in<<<1, 1>>>(end);
  both<<<1, 1>>>(end, doubles);
  floats_in<<<1, 1>>>(OR((float*)doubles, floats)); // expect: type-mismatch
  span_in<<<1, 1>>>({OR((float*)doubles, floats), 1}); // expect: type-mismatch
  through_void(OR((void*)doubles, floats));
  void* passed = OR((void*)doubles, floats);
  void* arguments[] = {&passed};
  GPU(LaunchKernel)((const void*)floats_in, dim3(1), dim3(1), arguments, 0, 0); // expect: type-mismatch
  float* moved = floats;
  for (int i = 0; i < 2; i++) moved += 128;
  span_in<<<1, 1>>>({moved, 0});
}

static void copies(float* floats, double* doubles, float* host) {
  float* few = on_device<float>(10);
  float small[4] = {}, *rows;
  int one[2];
  size_t pitch;
  GPU(Memcpy)(few, host, OR(44, 40), TO_DEVICE); // expect: buffer-overflow
  GPU(MemcpyAsync)(few, small, OR(20, 16), TO_DEVICE, 0); // expect: buffer-overflow
  GPU(Memcpy)(host, few + 8, OR(12, 8), GPU(MemcpyDefault)); // expect: buffer-overflow
  GPU(Memset)(few + 10, 0, OR(4, 0)); // expect: buffer-overflow
  GPU(MemcpyToSymbol)(weights, host, OR(36, 32)); // expect: buffer-overflow
  GPU(MemcpyToSymbol)(weights, host, 8, OR(28, 24)); // expect: buffer-overflow
  GPU(MemcpyFromSymbol)(one, counter, OR(8, 4)); // expect: buffer-overflow
  GPU(Memcpy)(host, floats, 16, OR(TO_DEVICE, TO_HOST)); // expect: address-space
  GPU(Memset)(OR(host, floats), 0, 16); // expect if out-of-reach: address-space
  GPU(Memcpy)(OR((void*)doubles, floats), host, 16, TO_DEVICE); // expect if strict: type-mismatch
  OK(GPU(MallocPitch)((void**)&rows, &pitch, 10 * sizeof(float), 3));
  GPU(Memcpy2D)(rows, pitch, host, 40, 40, OR(4, 3), TO_DEVICE); // expect: buffer-overflow
  GPU(Memcpy2D)(rows, pitch, host, 40, OR(44, 40), 3, TO_DEVICE); // expect: buffer-overflow
  GPU(Memset2D)(rows, pitch, 0, pitch, OR(4, 3)); // expect: buffer-overflow
#ifdef __HIP__
#define make_cudaExtent make_hipExtent
#endif
  GPU(PitchedPtr) volume;
  OK(GPU(Malloc3D)(&volume, make_cudaExtent(5 * sizeof(float), 2, 3)));
  REQUIRE(holds(volume.ptr, "float", 6 * volume.pitch / 4, TYPEART_SPACE_GLOBAL));
  GPU(Memset3D)(volume, 0, make_cudaExtent(20, 2, OR(4, 3))); // expect: buffer-overflow
  GPU(Memcpy3DParms) parameters = {};
  parameters.srcPtr = {host, 20, 5, 2}, parameters.dstPtr = volume, parameters.dstPos.z = OR(2, 1);
  parameters.extent = make_cudaExtent(20, 2, 2), parameters.kind = TO_DEVICE;
  GPU(Memcpy3D)(&parameters); // expect: buffer-overflow
#ifndef __HIP__
  cudaMemcpy3DPeerParms peers = {};
  peers.srcPtr = {floats, 20, 5, 2}, peers.dstPtr = volume, peers.extent = make_cudaExtent(20, 2, OR(4, 3));
  cudaMemcpy3DPeer(&peers); // expect if cuda: buffer-overflow
#endif
#if CUDART_VERSION >= 13020
  printf("cuda13\n");
  cudaStream_t stream = cudaStreamPerThread;
  cudaMemcpyAttributes order = {cudaMemcpySrcAccessOrderStream};
  float *targets[] = {floats, few}, *sources[] = {host, host};
  size_t sizes[] = {44, size_t(OR(44, 40))};
  cudaMemcpyBatchAsync(targets, sources, sizes, 2, order, stream); // expect if cuda13: buffer-overflow
  cudaMemcpyWithAttributesAsync(few, host, OR(44, 40), &order, stream); // expect if cuda13: buffer-overflow
  cudaMemcpyAsync(few, floats, 40, &order, stream);
#endif
}

int main(int argc, char** argv) {
  int reaches = 0;
  faulty = argc > 1 && !strcmp(argv[1], "faulty");
  OK(GPU(Free)(0));
#ifdef __HIP__
  OK(hipDeviceGetAttribute(&reaches, hipDeviceAttributePageableMemoryAccess, 0));
  printf("hip\n");
#else
  OK(cudaDeviceGetAttribute(&reaches, cudaDevAttrPageableMemoryAccess, 0));
  printf("cuda\n");
#endif
  printf(reaches ? "" : "out-of-reach\n");
  allocations();
  std::vector<float> host(256);
  float* floats = on_device<float>(100);
  double* doubles = on_device<double>(50);
  idioms(floats, doubles);
  neighbours();
  // A struct may hold the host's copy beside the device's. Only `strict` doubts that.
  mirror_in<<<1, 1>>>({OR(host.data(), nullptr), floats}); // expect if strict out-of-reach: address-space
  launches(floats, doubles, host.data());
  lambdas(floats, OR((float*)doubles, floats), OR(host.data(), floats), carried(host.data()));
  handles(OR((float*)doubles, floats), doubles, host.data());
  views();
  copies(floats, doubles, host.data());
#ifndef __HIP__
  from_c();
#endif
  GPU(GetLastError)();
  pending_error(floats, host.data());
  beside_freed();
  used_again();
  dangling(host.data());
  wrong_frees();
}
