// A plain library writes to the program's buffers, holds its commands back, and frees its shared memory.
// on: opencl
// files: ../../opencl/programs/setup.h ../../opencl/programs/signatures.cl
// build: clang-22 -c -DFOREIGN $SOURCE -o plain.o; $TYPEART $SOURCE plain.o $LIBS -o test
// run: ./test
// reports: none
// run: ./test faulty
// reports: marked
#include "setup.h"

#ifdef FOREIGN
void fill(cl_command_queue queue, cl_mem buffer, cl_mem other, cl_kernel ints, int way) {
  static int wholes[8];
  if (way == 0) clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, sizeof wholes, wholes, NO_EVENTS);
  if (way == 1) clEnqueueFillBuffer(queue, buffer, wholes, sizeof(int), 0, sizeof wholes, NO_EVENTS);
  if (way == 2) clEnqueueCopyBuffer(queue, other, buffer, 0, 0, sizeof wholes, NO_EVENTS);
  if (way == 3) clSetKernelArg(ints, 0, sizeof buffer, &buffer);
}
cl_event close_gate(cl_context context) { return clCreateUserEvent(context, NULL); }
void open_gate(cl_event gate) { clSetUserEventStatus(gate, CL_COMPLETE); }
void release(cl_context context, void* shared) { clSVMFree(context, shared); }
#else
#include <typeart.h>
void fill(cl_command_queue, cl_mem, cl_mem, cl_kernel, int), open_gate(cl_event), release(cl_context, void*);
cl_event close_gate(cl_context);
#define BUFFER(type) clCreateBuffer(context, CL_MEM_READ_WRITE, 8 * sizeof(type), NULL, NULL)

int main(int argc, char** argv) {
  start();
  cl_kernel ints = clCreateKernel(load("signatures.cl", ""), "ints", NULL);
  int wholes[8] = {0};
  for (int way = 0; way < 4; way++) {
    cl_mem buffer = BUFFER(float);
    fill(queue, buffer, BUFFER(int), ints, way);
    clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof wholes, wholes, NO_EVENTS);
  }

  cl_mem later = BUFFER(float);
  cl_event gate = close_gate(context);
  cl_command_queue other = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
  static int read[8];
  clEnqueueReadBuffer(other, later, CL_FALSE, 0, sizeof read, read, 1, &gate, NULL);
  clEnqueueWriteBuffer(queue, later, CL_TRUE, 0, sizeof wholes, wholes, NO_EVENTS);
  open_gate(gate), clFinish(other);

  float* shared = clSVMAlloc(context, CL_MEM_READ_WRITE, 8 * sizeof(float), 0);
  typeart_type_info info;
  REQUIRE(typeart_get_type(shared, &info) == TYPEART_OK);
  release(context, shared);
  REQUIRE(typeart_get_type(shared, &info) == TYPEART_UNKNOWN_ADDRESS);

  cl_mem untouched = argc > 1 ? BUFFER(double) : BUFFER(int);
  clEnqueueReadBuffer(queue, untouched, CL_TRUE, 0, sizeof wholes, wholes, NO_EVENTS); // expect: type-mismatch
}
#endif
