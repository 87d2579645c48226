// A gpu.module runs on PoCL as SPIR-V, with its arguments checked.
// on: opencl
// files: ../../mlir/programs/kernels.mlir ../../opencl/programs/setup.h
// build: typeart-clang --offload-arch=spirv64 kernels.mlir -o kernels.spv; spirv-val kernels.spv
// build: $TYPEART $SOURCE $LIBS -o test
// run: ./test
// stdout-matches: ^14 12 10 8 6 4 2 0 30 28 26 24 22 20 18 16 $
// run: ./test faulty
// reports: marked
// stderr-matches: ^(.*: error: .*\n(.*note: .*\n)*){2}$
#include "setup.h"

int main(int argc, char** argv) {
  start();
  cl_kernel kernel = clCreateKernel(load("kernels.spv", ""), "reverse", NULL);
  float squares[16], factor = 2;
  double results[16] = {0};
  int integer = 2;
  for (int i = 0; i < 16; i++) squares[i] = (float)(i * i);
  cl_mem input = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof squares, squares, NULL);
  cl_mem output = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof results, results, NULL);
  if (argc > 1) {
    clSetKernelArg(kernel, 2, sizeof integer, &integer); // expect: type-mismatch "'factor'" kernels.mlir:4
    clSetKernelArg(kernel, 0, sizeof output, &output); // expect: type-mismatch "'input'"
  }
  clSetKernelArg(kernel, 0, sizeof input, &input);
  clSetKernelArg(kernel, 1, sizeof output, &output);
  clSetKernelArg(kernel, 2, sizeof factor, &factor);
  size_t all = 16, group = 8;
  REQUIRE(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &all, &group, NO_EVENTS) == CL_SUCCESS);
  REQUIRE(clEnqueueReadBuffer(queue, output, CL_TRUE, 0, sizeof results, results, NO_EVENTS) == CL_SUCCESS);
  for (int i = 0; i < 16; i++) printf("%.0f ", results[i]);
}
