#ifdef __HIP_PLATFORM_AMD__
#include <hip/hip_runtime_api.h>
#define GPU(name) hip##name
#else
#include <cuda_runtime_api.h>
#define GPU(name) cuda##name
#endif

void* plain_replace(void* block, size_t bytes) { return GPU(Free)(block) || GPU(Malloc)(&block, bytes) ? 0 : block; }
void* plain_replace_pooled(void* block, size_t bytes) {
  return (block && GPU(FreeAsync)(block, 0)) || GPU(MallocAsync)(&block, bytes, 0) ? 0 : block;
}
void plain_pin(void* start, size_t bytes) { GPU(HostRegister)(start, bytes, 0); }
