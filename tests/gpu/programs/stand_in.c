/* A stand-in for the CUDA and HIP runtimes and for NVIDIA's driver, to preload where there is no GPU. It runs
   no kernel and copies nothing. Its device memory faults when touched, and its blocks lie close together and
   are used again, as a vendor's are. Like HIP's own, its pool for HIP gives a block the buffer id that the memory
   had before, and an answer about an address clears the last error. Its device reaches pageable memory if STAND_IN_REACHES is set. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "vendors.h"

enum { ALIGNMENT = 256, ARENA = 1 << 24, MOST = 4096, OUT_OF_MEMORY = 2, INVALID_VALUE = 1 };

enum kind { PINNED, DEVICE, MANAGED };
static struct block { char* start; size_t size; uint64_t id; enum kind kind; size_t asked; } blocks[MOST];
static size_t count;
static uint64_t last_id;
static void* registered;
static int captures;

static size_t rounded(size_t size) { return (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT; }

static int allocate(void** out, size_t size, enum kind kind) {
  static char* next[3];
  if (size > ARENA / 16 || count == MOST) return last_error = OUT_OF_MEMORY;
  if (!next[kind])
    next[kind] = mmap(0, ARENA, kind == DEVICE ? PROT_NONE : PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  struct block* block = blocks;
  while (block < blocks + count && (block->id || block->size != rounded(size) || block->kind != kind)) block++;
  if (block == blocks + count) {
    blocks[count++] = (struct block){next[kind], rounded(size), 0, kind};
    next[kind] += block->size;
  }
  /* A graph's block has only an address until the graph runs. */
  block->id = captures ? 0 : ++last_id;
  block->asked = size;
  *out = block->start;
  return 0;
}

static struct block* block_at(char* address) {
  for (size_t i = 0; i < count; i++)
    if (blocks[i].id && (size_t)(address - blocks[i].start) < blocks[i].size) return &blocks[i];
  return 0;
}

static int from_hip_pool(void** out, size_t size) {
  const int status = allocate(out, size, DEVICE);
  if (!status && block_at(*out)) block_at(*out)->id = (uint32_t)(uintptr_t)*out | 1;
  return status;
}

static int release(void* start) {
  if (block_at(start)) block_at(start)->id = 0;
  return 0;
}

/* Unlike HIP's, CUDA's two functions refuse each other's blocks. */
static int release_if(void* start, int is_pinned) {
  const struct block* block = block_at(start);
  return !block || (block->kind == PINNED) == is_pinned ? release(start) : (last_error = INVALID_VALUE);
}

static int rows(void** out, size_t* pitch, size_t width, size_t height) {
  return allocate(out, (*pitch = rounded(width)) * height, DEVICE);
}

struct extent { size_t width, height, depth; };
struct pitched { void* start; size_t pitch, width, height; };
static int slices(struct pitched* out, struct extent size) {
  out->width = size.width, out->height = size.height;
  return rows(&out->start, &out->pitch, size.width, size.height * size.depth);
}

static int attribute(int* value, int which, int pageable_access) {
  *value = which == pageable_access ? getenv("STAND_IN_REACHES") != 0 : 1024;
  return 0;
}

/* Like CUDA before version 11 and like HIP, it takes an unknown address for an error. */
static int attributes(void** out, void* address) {
  if (address != registered && !block_at(address)) return last_error = INVALID_VALUE;
  out[1] = address;
  return 0;
}

#define STREAMS(name, parameters, result) BOTH(name, parameters, result) BOTH(name##_ptsz, parameters, result) BOTH(name##_ptds, parameters, result)
#define NOTHING(name) STREAMS(name, (void), 0)

STREAMS(Malloc, (void** out, size_t size), allocate(out, size, DEVICE))
int cudaMallocAsync(void** out, size_t size) { return allocate(out, size, DEVICE); }
int cudaMallocAsync_ptsz(void** out, size_t size) { return allocate(out, size, DEVICE); }
int hipMallocAsync(void** out, size_t size) { return from_hip_pool(out, size); }
STREAMS(MallocFromPoolAsync, (void** out, size_t size), allocate(out, size, DEVICE))
BOTH(MallocManaged, (void** out, size_t size), allocate(out, size, MANAGED))
BOTH(MallocHost, (void** out, size_t size), allocate(out, size, PINNED))
BOTH(HostAlloc, (void** out, size_t size), allocate(out, size, PINNED))
BOTH(HostMalloc, (void** out, size_t size), allocate(out, size, PINNED))
BOTH(MallocPitch, (void** out, size_t* pitch, size_t width, size_t height), rows(out, pitch, width, height))
BOTH(Malloc3D, (struct pitched* out, struct extent size), slices(out, size))
int cudaFree(void* start) { return release_if(start, 0); }
int cudaFreeHost(void* start) { return release_if(start, 1); }
int hipFree(void* start) { return release(start); }
BOTH(HostFree, (void* start), release(start))
STREAMS(FreeAsync, (void* start), release(start))
BOTH(HostRegister, (void* start), (registered = start, 0))
BOTH(HostUnregister, (void), (registered = 0, 0))
BOTH(PointerGetAttributes, (void** out, void* address), attributes(out, address))
BOTH(GetDevice, (int* device), *device = 0)
BOTH(GetDeviceCount, (int* devices), (*devices = 1, 0))
STREAMS(StreamBeginCapture, (void), (captures = 1, 0))
STREAMS(StreamEndCapture, (void), captures = 0)
BOTH(PeekAtLastError, (void), last_error)
BOTH(GetLastError, (void), take_error())
NOTHING(DeviceReset) NOTHING(DeviceSynchronize) NOTHING(StreamSynchronize) NOTHING(DeviceGetDefaultMemPool) NOTHING(SetDevice)
NOTHING(GraphCreate) NOTHING(GraphDestroy) NOTHING(GraphAddKernelNode) NOTHING(GraphKernelNodeSetParams) NOTHING(GraphAddNode)
NOTHING(GraphAddMemcpyNode1D)
NOTHING(LaunchKernel) NOTHING(LaunchKernelExC) NOTHING(LaunchCooperativeKernel)
NOTHING(Memcpy) NOTHING(MemcpyAsync) NOTHING(Memcpy2D) NOTHING(Memcpy3D) NOTHING(MemcpyToSymbol) NOTHING(MemcpyFromSymbol)
NOTHING(Memcpy3DPeer) NOTHING(MemcpyBatchAsync) NOTHING(MemcpyWithAttributesAsync)
NOTHING(Memset) NOTHING(MemsetAsync) NOTHING(Memset2D) NOTHING(Memset3D)

int cudaDeviceGetAttribute(int* value, int which) { return attribute(value, which, 88); }
int hipDeviceGetAttribute(int* value, int which) { return attribute(value, which, 65); }
/* Thrust reads the version of the PTX, which follows three sizes and two numbers. */
int cudaFuncGetAttributes(int* out) { return out[8] = 80, 0; }
/* CUDA 13 launches by a handle that is not the kernel's address. */
int __cudaGetKernel(void** handle) { return *handle = blocks, 0; }
int __cudaLaunchKernel(void) { return 0; }
int __cudaLaunchKernel_ptsz(void) { return 0; }

/* Without a device, HIP's own refuses the configuration, and the launch never starts. */
struct shape { unsigned x, y, z; };
static struct shape configured;
int __hipPushCallConfiguration(struct shape grid, struct shape block) { return configured = block, 0; }
int __hipPopCallConfiguration(struct shape* grid, struct shape* block) { return *block = configured, 0; }

/* A module has one kernel, whose handle is the same whatever its name. */
static int module;
int cudaGetFuncBySymbol(char** function, char* kernel) { return *function = kernel + 1, 0; }
#define DRIVERS(name, parameters, result) int cu##name parameters { return result; } int hip##name parameters { return result; }
DRIVERS(ModuleLoadData, (void** out), (*out = &module, 0))
DRIVERS(ModuleGetFunction, (void** out), (*out = &module + 1, 0))
DRIVERS(ModuleUnload, (void), 0)
int hipModuleLaunchKernel(void) { return 0; }
int cuLaunchKernel(void) { return 0; }
int cuLaunchKernel_ptsz(void) { return 0; }
int cuLaunchKernelEx(void) { return 0; }
int cuLaunchKernelEx_ptsz(void) { return 0; }

int cuMemAlloc_v2(void** out, size_t size) { return allocate(out, size, DEVICE); }
int cuMemFree_v2(void* start) { return release(start); }
int cuMemsetD32_v2(void) { return 0; }
int cuMemsetD32_v2_ptds(void) { return 0; }
int cuMemcpyPeer(void) { return 0; }
int cuMemcpyPeer_ptds(void) { return 0; }
int cuMemcpyHtoD_v2(void) { return 0; }
int cuMemcpyHtoD_v2_ptds(void) { return 0; }
int cuPointerGetAttribute(uint64_t* out, int which, char* address) {
  const struct block* block = block_at(address);
  if (!block) return INVALID_VALUE;
  const uint64_t answers[] = {[2] = block->kind == PINNED ? 1 : 2, [7] = block->id, [8] = block->kind == MANAGED,
                              [11] = (uintptr_t)block->start, [12] = block->asked};
  return *out = answers[which], 0;
}
int hipPointerGetAttribute(uint32_t* id, int which, char* address) {
  return last_error = block_at(address) ? (*id = block_at(address)->id, 0) : INVALID_VALUE;
}
