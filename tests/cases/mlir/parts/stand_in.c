/* Stands in for MLIR's GPU runtime. It runs no kernel, and `free` never sees its memory. */
#include <stdint.h>
#include <string.h>

int launches;

void* mgpuModuleLoadJIT(const char* code, int level) { return strstr(code, ".entry reverse"); }
void* mgpuModuleGetFunction(void* module, const char* name) { return module; }
void mgpuModuleUnload(void* module) {}
void mgpuLaunchKernel(void* function) { launches += function != 0; }
void* mgpuStreamCreate(void) { return 0; }
void mgpuStreamSynchronize(void* stream) {}
void mgpuStreamDestroy(void* stream) {}
void mgpuMemFree(void* block, void* stream) {}

void* mgpuMemAlloc(uint64_t size, void* stream, uint8_t is_shared) {
  static uintptr_t next = 0x300000000000;
  return (void*)(next += 1 << 20);
}
