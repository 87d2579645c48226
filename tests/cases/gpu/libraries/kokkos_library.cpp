#include <cuda_runtime_api.h>
#include <new>

namespace Kokkos {
struct HostSpace { static void* allocate(size_t bytes); static void deallocate(void* block); };
struct CudaSpace { static void* allocate(size_t bytes); static void deallocate(void* block); };

void* HostSpace::allocate(size_t bytes) { return operator new(bytes, std::align_val_t(64)); }
void HostSpace::deallocate(void* block) { operator delete(block, std::align_val_t(64)); }
void* CudaSpace::allocate(size_t bytes) {
  void* block;
  return cudaMalloc(&block, bytes) == cudaSuccess ? block : nullptr;
}
void CudaSpace::deallocate(void* block) { cudaFree(block); }
} // namespace Kokkos
