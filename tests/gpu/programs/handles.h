// Launches by the driver's handles, and graphs that are made by hand. No graph is run.

extern "C" __global__ void by_name(int count, float* values) {}

#ifdef __HIP__
#define DRIVER(name) hip##name
#define LAUNCH hipModuleLaunchKernel
#define EXTRA(name) HIP_LAUNCH_PARAM_##name
using Module = hipModule_t;
using Function = hipFunction_t;
#else
#include <cuda.h>
#define DRIVER(name) cu##name
#define LAUNCH cuLaunchKernel
#define EXTRA(name) CU_LAUNCH_PARAM_##name
using Module = CUmodule;
using Function = CUfunction;
#endif

static Function from_module(Module* module, const char* name) {
  char text[200];
  Function function;
  snprintf(text, sizeof text, ".version 7.0\n.target sm_70\n.address_size 64\n"
                              ".entry %s(.param .u32 count, .param .u64 values) { ret; }\n", name);
  OK(DRIVER(ModuleLoadData)(module, text));
  OK(DRIVER(ModuleGetFunction)(&function, *module, name));
  return function;
}

static void graphs(float* wrong, float* host) {
  GPU(Graph_t) graph;
  GPU(GraphNode_t) node;
  void* arguments[] = {&wrong};
  GPU(KernelNodeParams) kernel = {};
  kernel.func = (void*)floats_in, kernel.gridDim = kernel.blockDim = dim3(1), kernel.kernelParams = arguments;
  OK(GPU(GraphCreate)(&graph, 0));
  OK(GPU(GraphAddKernelNode)(&node, graph, nullptr, 0, &kernel)); // expect: type-mismatch
  kernel.func = (void*)bounded, kernel.blockDim = dim3(OR(65, 64)), kernel.kernelParams = nullptr;
  GPU(GraphKernelNodeSetParams)(node, &kernel); // expect: launch-bounds
  GPU(GraphAddMemcpyNode1D)(&node, graph, nullptr, 0, on_device<float>(10), host, OR(44, 40), TO_DEVICE); // expect: buffer-overflow
#ifndef __HIP__
  cudaGraphNodeParams any = {};
  any.type = cudaGraphNodeTypeKernel;
  any.kernel.func = (void*)floats_in, any.kernel.gridDim = any.kernel.blockDim = dim3(1), any.kernel.kernelParams = arguments;
#if CUDART_VERSION >= 13000
  OK(cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, &any)); // expect if cuda13: type-mismatch
#else
  OK(cudaGraphAddNode(&node, graph, nullptr, 0, &any)); // expect if cuda not-cuda13: type-mismatch
#endif
#endif
  OK(GPU(GraphDestroy)(graph));
}

static void handles(float* wrong, double* doubles, float* host) {
  Module module;
  struct { int count; float* values; } packed = {1, wrong};
  size_t size = sizeof packed;
  void* arguments[] = {&packed.count, &packed.values};
  void* extras[] = {EXTRA(BUFFER_POINTER), &packed, EXTRA(BUFFER_SIZE), &size, EXTRA(END)};
  Function function = from_module(&module, "by_name");
  OK(LAUNCH(function, 1, 1, 1, 1, 1, 1, 0, 0, arguments, nullptr)); // expect: type-mismatch "by_name takes 'values'"
  OK(LAUNCH(function, 1, 1, 1, 1, 1, 1, 0, 0, nullptr, extras)); // expect: type-mismatch
  OK(GPU(DeviceSynchronize)());
  OK(DRIVER(ModuleUnload)(module));
  // This kernel has no description, and is likely to get the other's handle.
  packed.values = (float*)doubles;
  OK(LAUNCH(from_module(&module, "unknown"), 1, 1, 1, 1, 1, 1, 0, 0, arguments, nullptr));
#ifndef __HIP__
  void* one[] = {&wrong};
  OK(cudaGetFuncBySymbol(&function, (void*)floats_in));
  OK(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, 0, one, nullptr)); // expect if cuda: type-mismatch
  OK(cudaGetFuncBySymbol(&function, (void*)bounded));
  CUlaunchConfig configuration = {1, 1, 1, 8, OR(9u, 8u), 1};
  cuLaunchKernelEx(&configuration, function, nullptr, nullptr); // expect if cuda: launch-bounds
#endif
  graphs(wrong, host);
  GPU(GetLastError)();
}
