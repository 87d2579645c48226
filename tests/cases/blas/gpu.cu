// cuBLAS and hipBLAS. The stand-in's device memory faults when it is read.
// on: cuda hip
// files: parts/gpu_blas.c
// build: clang-22 -shared -fPIC gpu_blas.c -o libstand_in.so
// build: $TYPEART $SOURCE $LIBS -L. -lstand_in -o test
// run: LD_LIBRARY_PATH=. device ./test
// reports: none
// run: LD_LIBRARY_PATH=. device ./test faulty
// reports: marked
#ifdef __HIP__
#include <hip/hip_runtime.h>
#define cudaMalloc hipMalloc
#define BLAS(name) hipblas##name
#define BLAS_V2(name, ...) hipblas##name##__VA_ARGS__
enum { N = 111, T = 112, COMPUTE_32F = 2 };
#else
#define BLAS(name) cublas##name
#define BLAS_V2(name, ...) cublas##name##_v2##__VA_ARGS__
enum { N = 0, T = 1, COMPUTE_32F = 68 };
#endif
enum { R_32F, R_64F };
using P = const void*;
extern "C" {
int BLAS_V2(Create)(void**);
int BLAS_V2(SetPointerMode)(void*, int);
int BLAS(SetVector)(int, int, P, int, P, int);
int BLAS_V2(Ddot)(void*, int, P, int, P, int, P);
int BLAS_V2(Idamax, _64)(void*, long, P, long, P);
int BLAS_V2(Dgemm)(void*, int, int, int, int, int, P, P, int, P, int, P, P, int);
int BLAS(DgemmBatched)(void*, int, int, int, int, int, P, P, int, P, int, P, P, int, int);
int BLAS(DgemmStridedBatched)(void*, int, int, int, int, int, P, P, int, long, P, int, long, P, P, int, long, int);
int BLAS(GemmEx)(void*, int, int, int, int, int, P, P, int, int, P, int, int, P, P, int, int, int, int);
}

int main(int argc, char**) {
  const bool bad = argc > 1;
  double *a, *c, *scalar, **list, host[12] = {}, *host_list[2] = {}, one = 1, zero = 0;
  float *f, single = 1;
  long wide;
  int narrow;
  void* h;
  if (cudaMalloc(&a, 12 * sizeof *a) || cudaMalloc(&c, 8 * sizeof *c) || cudaMalloc(&scalar, sizeof *scalar)) return 1;
  if (cudaMalloc(&f, 4 * sizeof *f) || cudaMalloc(&list, 2 * sizeof *list) || BLAS_V2(Create)(&h)) return 1;

  BLAS(SetVector)(8 + bad, sizeof(double), host, 1, c, 1); // expect: buffer-overflow "72 bytes through 'y'"
  BLAS_V2(Dgemm)(h, bad ? N : T, N, 2, 2, 3, &one, a, 9, a, 3, &zero, c, 2); // expect: buffer-overflow "20 x double through 'a'"
  BLAS_V2(Dgemm)(h, N, N, 2, 2, 2, &one, bad ? host : a, 2, a, 2, &zero, c, 2); // expect: address-space "'a'"
  BLAS_V2(Dgemm)(h, N, N, 2, 2, 2, bad ? scalar : &one, a, 2, a, 2, &zero, c, 2); // expect: address-space "'alpha'"
  BLAS_V2(Idamax, _64)(h, 12, a, 1, bad ? (P)&narrow : &wide); // expect: type-mismatch "'result'"
  BLAS(GemmEx)(h, N, N, 2, 2, 2, &single, bad ? (P)a : f, R_32F, 2, f, R_32F, 2, &single, f, R_32F, 2, COMPUTE_32F, 0); // expect: type-mismatch "'a'"
  BLAS(GemmEx)(h, N, N, 2, 2, 2, bad ? (P)&one : &single, f, R_32F, 2, f, R_32F, 2, &single, f, R_32F, 2, COMPUTE_32F, 0); // expect: type-mismatch "'alpha'"
  BLAS(DgemmStridedBatched)(h, N, N, 2, 2, 2, &one, a, 2, 4, a, 2, 0, &zero, c, 2, 4, 2 + bad); // expect: buffer-overflow "12 x double through 'c'"
  BLAS(DgemmBatched)(h, N, N, 2, 2, 2, &one, list, 2, list, 2, &zero, list, 2, 2 + bad); // expect: buffer-overflow "'a'"
  BLAS(DgemmBatched)(h, N, N, 2, 2, 2, &one, list, 2, bad ? host_list : list, 2, &zero, list, 2, 2); // expect: address-space "'b'"

  // Unused operands, and calls that the library refuses.
  BLAS_V2(Dgemm)(h, N, N, 2, 2, 2, &zero, nullptr, 2, nullptr, 2, &zero, c, 2);
  BLAS_V2(Dgemm)(h, N, N, 20, 20, 20, &one, a, 20, a, 20, &zero, c, 19);
  BLAS_V2(Ddot)(nullptr, 20, a, 1, a, 1, &one);

  BLAS_V2(SetPointerMode)(h, 1);
  BLAS_V2(Dgemm)(h, N, N, 2, 2, 2, scalar, a, 2, a, 2, scalar, c, 2);
  BLAS_V2(Ddot)(h, 12, a, 1, a, -1, bad ? &one : scalar); // expect: address-space "'result'"
}
