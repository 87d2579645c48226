// Just enough of Kokkos to stand for it: the names and signatures by which typeart knows a View and a launch. Like Kokkos,
// it allocates in a library, which kokkos_library.cpp is.
#pragma once
#include <cstddef>
#include <string>

namespace Kokkos {
struct HostSpace { static void* allocate(size_t bytes); static void deallocate(void* block); };
struct CudaSpace { static void* allocate(size_t bytes); static void deallocate(void* block); };

namespace Impl {
constexpr size_t header = 128;

template <class Space, class T> struct ViewValueFunctor {
  std::string name;
  ViewValueFunctor(T* const, size_t const, std::string label) : name(std::move(label)) {}
};
} // namespace Impl

template <class T, class Space = CudaSpace> class View {
  T* m_handle;
  size_t m_count;

public:
  View(const std::string& label, size_t count) : m_count(count) {
    char* block = static_cast<char*>(Space::allocate(Impl::header + ((count * sizeof(T) + 7) & ~size_t(7))));
    void* const volatile elements = block + Impl::header;
    m_handle = static_cast<T*>(elements);
    Impl::ViewValueFunctor<Space, T>(m_handle, count, label);
  }
  void release() { Space::deallocate(reinterpret_cast<char*>(m_handle) - Impl::header); }
  T* data() const { return m_handle; }
  __host__ __device__ size_t size() const { return m_count; }
  __host__ __device__ T& operator()(int i) const { return m_handle[i]; }
};

namespace Impl {
enum class CudaLaunchMechanism : unsigned { ConstantMemory = 1, LocalMemory = 4 };
template <class Functor> struct ParallelFor { Functor m_functor; };
template <class Driver> __global__ void from_argument(const Driver) {}
template <class Driver> __global__ void from_constant_memory() {}

template <class Driver, CudaLaunchMechanism mechanism> struct CudaParallelLaunchKernelInvoker {
  static void invoke_kernel(const Driver& driver, int threads) {
    if constexpr (mechanism == CudaLaunchMechanism::LocalMemory) from_argument<<<1, threads>>>(driver);
    else from_constant_memory<Driver><<<1, threads>>>();
  }
};
} // namespace Impl

template <class Functor> void parallel_for(int count, const Functor& functor) {
  using namespace Impl;
  constexpr auto mechanism = sizeof functor < 512 ? CudaLaunchMechanism::LocalMemory : CudaLaunchMechanism::ConstantMemory;
  CudaParallelLaunchKernelInvoker<ParallelFor<Functor>, mechanism>::invoke_kernel({functor}, count);
}
} // namespace Kokkos

#define KOKKOS_LAMBDA [=] __host__ __device__
