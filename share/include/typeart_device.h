/* What a kernel can ask, in OpenCL C, C++ for OpenCL, CUDA and HIP. The answers come from
   --typeart-device=track. Without it, and on the host, every pointer is unknown and every assertion holds. */
#ifndef TYPEART_DEVICE_H
#define TYPEART_DEVICE_H

#include "TypeInterface.h"
#include "typeart_space.h"

#if TYPEART_API_VERSION == 1
#error "typeart_device.h needs TYPEART_API_VERSION 2"
#endif

typedef struct typeart_device_info_t {
  /* The elements from the pointer to the end of their array. 0 if nothing is known of the pointer. */
  unsigned long count;
  /* TYPEART_UNKNOWN_TYPE for bytes whose type is not evident. */
  int type_id;
  /* A typeart_space: GENERIC if nothing is known of the pointer. */
  int space;
} typeart_device_info;

/* Gives the typeart_device_info of a pointer into any address space. */
#define typeart_device_query(...) __typeart_kernel_unpack(__typeart_kernel_find(__VA_ARGS__))

/* The id of a type, or of an expression's type. The id of a struct holds within one source file. */
#define TYPEART_DEVICE_ID_OF(...)                                                                                      \
  __extension__({                                                                                                      \
    __typeof__(__VA_ARGS__)* __typeart_type = 0;                                                                       \
    __typeart_kernel_id((unsigned long)__typeart_type);                                                                \
  })

/* Says that `pointer` holds `count` elements of the type that follows. If it is known not to, this gives 0,
   the thread goes on, and the host reports it at its next synchronisation. */
#define TYPEART_DEVICE_ASSERT(pointer, count, ...)                                                                     \
  __extension__({                                                                                                      \
    __typeof__(__VA_ARGS__)* __typeart_type = 0;                                                                       \
    __typeart_kernel_check(pointer, (unsigned long)__typeart_type, (unsigned long)(count));                            \
  })

/* The pass replaces the calls of these functions. It reads a type from the variable that a null is loaded from. */
#if defined(__CUDACC__) || defined(__CUDA__) || defined(__HIP__)
#define __TYPEART_KERNEL static inline __attribute__((host, device, unused))
#elif defined(__OPENCL_C_VERSION__) || defined(__OPENCL_CPP_VERSION__)
#define __TYPEART_KERNEL static inline __attribute__((overloadable, unused))
#else
#define __TYPEART_KERNEL static inline __attribute__((unused))
#endif

#define __TYPEART_KERNEL_SPACE(space)                                                                                  \
  __TYPEART_KERNEL unsigned long __typeart_kernel_find(space const volatile void* pointer) {                           \
    return (void)pointer, 0;                                                                                           \
  }                                                                                                                    \
  __TYPEART_KERNEL int __typeart_kernel_check(space const volatile void* pointer, unsigned long type,                  \
                                              unsigned long count) {                                                   \
    return (void)pointer, (void)type, (void)count, 1;                                                                  \
  }

#if !defined(__OPENCL_C_VERSION__) && !defined(__OPENCL_CPP_VERSION__)
__TYPEART_KERNEL_SPACE(/* any */)
#elif defined(__opencl_c_generic_address_space)
__TYPEART_KERNEL_SPACE(__generic)
__TYPEART_KERNEL_SPACE(__constant)
#else
__TYPEART_KERNEL_SPACE(__global)
__TYPEART_KERNEL_SPACE(__local)
__TYPEART_KERNEL_SPACE(__private)
__TYPEART_KERNEL_SPACE(__constant)
#endif

__TYPEART_KERNEL int __typeart_kernel_id(unsigned long type) { return (void)type, TYPEART_UNKNOWN_TYPE; }

__TYPEART_KERNEL typeart_device_info __typeart_kernel_unpack(unsigned long answer) {
  typeart_device_info info;
  info.count = answer >> 28;
  info.type_id = (int)(answer & 0xffffff);
  info.space = answer ? (int)(answer >> 24 & 15) : (int)TYPEART_SPACE_GENERIC;
  return info;
}

#undef __TYPEART_KERNEL_SPACE
#undef __TYPEART_KERNEL

#endif
