/* A stand-in for the CUDA and HIP runtimes that runs the kernels of kernels.cu, which `emulate` has compiled for
   the CPU. A launch waits in a queue until a synchronisation, or until the queue is full. Threads run one after
   the other, and a barrier does nothing. EMULATOR says how it behaves: it "refuses" twins, "captures" every
   stream, has "no mapping" of host memory, or "crashes" in the first kernel that it runs, once that is done. */
#define _GNU_SOURCE
#include <assert.h>
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "../gpu/programs/vendors.h"

enum { INVALID_VALUE = 1, ILLEGAL_ADDRESS = 700, OUT_OF_RESOURCES = 701, QUEUE = 1024 };
typedef struct { unsigned x, y, z; } dim3;
typedef struct { void* pointers[3]; } inputs;
typedef void kernel(void*, int, void*, int, inputs, void* block);

static struct { const void* handle; const char* name; } kernels[16];
static struct job { kernel* run; unsigned blocks, threads; void *marks, *reals, *block; int faulty, count; inputs more; } jobs[QUEUE];
static int queued, has_crashed;
static unsigned thread, block;
static char *mapped, *mapped_end;
static size_t stack_limit;
int scratch[1024];

static int behaves(const char* way) { return getenv("EMULATOR") && !strcmp(getenv("EMULATOR"), way); }

#define INTRINSIC(id, name, value) unsigned id(void) __asm__("gpu." name); unsigned id(void) { return value; }
#define AXES(id, name, value) INTRINSIC(id##x, name ".x", value) INTRINSIC(id##y, name ".y", 0) INTRINSIC(id##z, name ".z", 0)
AXES(tid, "read.ptx.sreg.tid", thread) AXES(ctaid, "read.ptx.sreg.ctaid", block)
AXES(item, "workitem.id", thread) AXES(group, "workgroup.id", block)
INTRINSIC(barrier, "barrier.cta.sync.aligned.all", 0) INTRINSIC(s_barrier, "s.barrier", 0)

static int drain(void) {
  for (struct job* job = jobs; job < jobs + queued && !has_crashed; job++) {
    if (!job->run)
      memset(job->block, job->faulty, job->count);
    for (block = 0; block < job->blocks; block++)
      for (thread = 0; thread < job->threads; thread++)
        job->run(job->marks, job->faulty, job->reals, job->count, job->more, job->block);
    has_crashed = behaves("crashes");
  }
  queued = 0;
  return has_crashed ? ILLEGAL_ADDRESS : 0;
}

static int enqueue(struct job job) {
  assert(!job.block || (mapped <= (char*)job.block && (char*)job.block < mapped_end));
  if (queued == QUEUE) drain();
  jobs[queued++] = job;
  return 0;
}

static int launch(const void* handle, dim3 grid, dim3 size, void** values) {
  int index = 0;
  while (kernels[index].handle != handle) assert(++index < 16);
  const char* name = kernels[index].name;
  const int is_twin = strstr(name, "typeart") != NULL;
  if (is_twin && behaves("refuses")) return last_error = OUT_OF_RESOURCES;
  assert(!is_twin || !behaves("captures"));
  /* The program has asked for 4096 bytes, and a table comes on top. */
  assert(!is_twin || !strstr(name, "recurses") || stack_limit == 0 || stack_limit > 4096 + 2048);
  kernel* run = dlsym(RTLD_DEFAULT, strcat(strcpy((char[256]){0}, "emulated."), name));
  assert(run);
  return enqueue((struct job){run, grid.x, size.x, *(void**)values[0], *(void**)values[2], is_twin ? *(void**)values[5] : NULL,
                              *(int*)values[1], *(int*)values[3], *(inputs*)values[4]});
}

static int record(const void* handle, const char* name) {
  static int count;
  kernels[count].handle = handle, kernels[count++].name = name;
  return 0;
}

int __cudaRegisterFunction(void* module, const void* handle, const char* name) { return record(handle, name); }
int __hipRegisterFunction(void* module, const void* handle, const char* name) { return record(handle, name); }
BOTH(LaunchKernel, (const void* handle, dim3 grid, dim3 size, void** values), launch(handle, grid, size, values))
BOTH(Malloc, (void** out, size_t size), (*out = mmap(0, size + 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 0))
BOTH(Memset, (void* to, int value, size_t size), (memset(to, value, size), 0))
BOTH(Memcpy, (void* to, void* from, size_t size), drain() ?: (memcpy(to, from, size), 0))
BOTH(MemsetAsync, (void* to, int value, size_t size), enqueue((struct job){.block = to, .faulty = value, .count = size}))
BOTH(HostRegister, (char* start, size_t size), behaves("no mapping") ? last_error = INVALID_VALUE : (mapped = start, mapped_end = start + size, 0))
BOTH(HostGetDevicePointer, (char** out, char* start), start == mapped ? (*out = start, 0) : (last_error = INVALID_VALUE))
BOTH(DeviceReset, (void), (mapped = mapped_end = NULL, drain()))
BOTH(DeviceSynchronize, (void), drain())
BOTH(StreamSynchronize, (void), drain())
BOTH(StreamCreate, (void** out), (*out = out, 0))
BOTH(StreamIsCapturing, (void* stream, int* out), (*out = behaves("captures"), 0))
BOTH(ThreadExchangeStreamCaptureMode, (void), 0)
BOTH(DeviceGetLimit, (size_t* out), (*out = stack_limit, 0))
BOTH(DeviceSetLimit, (int which, size_t value), (stack_limit = value, 0))
BOTH(GetDevice, (int* out), *out = 0)
BOTH(PeekAtLastError, (void), last_error)
BOTH(GetLastError, (void), take_error())

/* Without a device, HIP's own pair loses the configuration. */
static struct { dim3 grid, size; size_t bytes; void* stream; } pushed;
int __hipPushCallConfiguration(dim3 grid, dim3 size, size_t bytes, void* stream) {
  return pushed = (__typeof__(pushed)){grid, size, bytes, stream}, 0;
}
int __hipPopCallConfiguration(dim3* grid, dim3* size, size_t* bytes, void** stream) {
  return *grid = pushed.grid, *size = pushed.size, *bytes = pushed.bytes, *stream = pushed.stream, 0;
}
