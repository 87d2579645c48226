/* Plain C that calls CUDA's two APIs. */
#include "faults.h"
#include <cuda.h>
#include <typeart.h>

/* A library gets the address that a graph has given up. */
static void after_graph(void) {
  void* block;
  cudaGraph_t graph;
  OK(cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeGlobal));
  OK(cudaMallocAsync(&block, 30000, cudaStreamPerThread));
  OK(cudaStreamEndCapture(cudaStreamPerThread, &graph));
  OK(cudaGraphDestroy(graph));
  cudaMemset(plain_replace(NULL, 30100), 0, 30100);
}

void from_c(void) {
  static int host[64];
  double* typed;
  CUdeviceptr words, others;
  typeart_type_info info;
  OK(cudaMalloc((void**)&typed, 80));
  REQUIRE(!typeart_get_type(typed, &info) && info.type_id == TYPEART_FLOAT_64 && info.count == 10);
  cudaMemset(typed, 0, OR(81, 80)); // expect: buffer-overflow
  OK(cuMemAlloc(&words, 10 * sizeof(int)));
  REQUIRE(!typeart_get_type((void*)words, &info) && info.type_id == TYPEART_INT_32 && info.count == 10);
  cuMemsetD32(words, 0, OR(11, 10)); // expect: buffer-overflow
  cuMemcpyHtoD(words, host, OR(44, 40)); // expect: buffer-overflow
  OK(cuMemAlloc(&others, 11 * sizeof(int)));
  cuMemcpyPeer(words, NULL, others, NULL, OR(44, 40)); // expect: buffer-overflow
  OK(cuMemFree(words));
  REQUIRE(typeart_get_type((void*)words, &info) == TYPEART_UNKNOWN_ADDRESS);
  after_graph();
}
