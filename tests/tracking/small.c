/* usage: small MODULE */
#include "setup.h"

int main(int argc, char** argv) {
  start();
  int counts[4] = {0};
  size_t one = 1;
  cl_kernel kernel = clCreateKernel(load(argv[1], ""), "counts", NULL);
  cl_mem out = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof counts, counts, NULL);
  REQUIRE(!clSetKernelArg(kernel, 0, sizeof out, &out));
  REQUIRE(!clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &one, NULL, NO_EVENTS));
  REQUIRE(!clEnqueueReadBuffer(queue, out, CL_TRUE, 0, sizeof counts, counts, NO_EVENTS));
  printf("private %d, buffer %d\n", counts[0], counts[1]);
}
