/* One program holds all cases, for CUDA and for HIP. With the argument "faulty" each OR takes its first value,
   and without it all is correct. For the GPU bundle, it prints the conditions of its marks that hold. No kernel
   touches its arguments and no copy leaves its allocation's padding, so the faults do no harm on a real device. */
#ifdef __HIP__
#include <hip/hip_runtime.h>
#define GPU(name) hip##name
#else
#include <cuda_runtime_api.h>
#define GPU(name) cuda##name
#endif
#include <stdio.h>
#include <stdlib.h>

#ifdef __cplusplus
extern "C" {
#endif
extern int faulty;
void from_c(void);
/* These are in plain.c, which a plain compiler builds. */
void* plain_replace(void* block, size_t bytes);
void* plain_replace_pooled(void* block, size_t bytes);
void plain_pin(void* start, size_t bytes);
#ifdef __cplusplus
}
#endif

#define OR(wrong, right) (faulty ? (wrong) : (right))
#define TO_DEVICE GPU(MemcpyHostToDevice)
#define TO_HOST GPU(MemcpyDeviceToHost)
#define REQUIRE(condition) ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), exit(1)))
#define OK(call) REQUIRE((call) == 0)
