/* A stand-in for cuBLAS and hipBLAS. A handle is its pointer mode, and no routine does anything. */
#include <stdlib.h>

#define BOTH(name, suffix, ...) int cublas##name##suffix __VA_ARGS__ int hipblas##name __VA_ARGS__
#define NOTHING(name, suffix) BOTH(name, suffix, (void) { return 0; })

BOTH(Create, _v2, (int** handle) { return !(*handle = calloc(1, sizeof(int))); })
BOTH(SetPointerMode, _v2, (int* handle, int mode) { return *handle = mode, 0; })
BOTH(GetPointerMode, _v2, (int* handle, int* mode) { return handle ? *mode = *handle, 0 : 1; })
NOTHING(Dgemm, _v2) NOTHING(Ddot, _v2) NOTHING(SetVector, ) NOTHING(GemmEx, ) NOTHING(DgemmBatched, ) NOTHING(DgemmStridedBatched, )
int cublasIdamax_v2_64(void) { return 0; }
int hipblasIdamax_64(void) { return 0; }
