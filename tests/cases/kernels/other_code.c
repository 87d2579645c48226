// Other code may replace the arguments of a kernel that asks, and block its queue.
// on: opencl
// files: ../../opencl/programs/setup.h ../../opencl/programs/plain.c ../../tracking/small.cl
// build: typeart-clang --typeart-device=track --target=spirv64 -c $FLAGS -cl-std=CL1.2 small.cl -o small.spv
// build: clang-22 -shared -fPIC plain.c $LIBS -Wl,-z,now -o libplain.so; clang-22 -c plain.c
// build: $TYPEART $SOURCE ./libplain.so -Wl,--wrap=clEnqueueReadBuffer $LIBS -o shared
// build: $TYPEART $SOURCE plain.o -no-pie -Wl,--wrap=clEnqueueReadBuffer $LIBS -o static
// run: ./shared small.spv replaces; ./static small.spv replaces
// stdout: buffer 4, pointer 6
// stdout: buffer 4, pointer 6
// run: ./static small.spv extends
// stdout: buffer 0, pointer 0
// run: ./static small.spv refills
// reports: none
// run: timeout 60 ./static small.spv blocks
// report: small.cl:7 type-mismatch "expects 2 x int, but the memory holds float"
#include "setup.h"

void set_buffer(cl_kernel kernel, cl_mem buffer);
void set_pointer(cl_kernel kernel, void* pointer);
__typeof__(clEnqueueReadBuffer) __real_clEnqueueReadBuffer;

static cl_event gate;
static int is_blocking;

/* As if another thread had queued a command just behind the kernel. */
cl_int __wrap_clEnqueueReadBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset, size_t size,
                                  void* to, cl_uint count, const cl_event* list, cl_event* event) {
  if (is_blocking) {
    gate = clCreateUserEvent(context, NULL);
    REQUIRE(!clEnqueueBarrierWithWaitList(queue, 1, &gate, NULL));
  }
  return __real_clEnqueueReadBuffer(queue, buffer, blocks, offset, size, to, count, list, event);
}

static void launch(cl_kernel kernel) {
  cl_event done;
  REQUIRE(!clEnqueueTask(queue, kernel, 0, NULL, &done) && !clWaitForEvents(1, &done));
}

int main(int argc, char** argv) {
  start();
  cl_kernel kernel = clCreateKernel(load(argv[1], ""), "counts", NULL);
  cl_mem reals = clCreateBuffer(context, CL_MEM_READ_WRITE, 9 * sizeof(float), NULL, NULL);
  cl_mem wholes = clCreateBuffer(context, CL_MEM_READ_WRITE, 4 * sizeof(int), NULL, NULL);
  cl_mem many = clCreateBuffer(context, CL_MEM_READ_WRITE, 9 * sizeof(int), NULL, NULL);
  int counts[2], *shared = clSVMAlloc(context, CL_MEM_READ_WRITE | CL_MEM_SVM_FINE_GRAIN_BUFFER, 6 * sizeof(int), 0);
  if (!strcmp(argv[2], "blocks")) {
    is_blocking = 1;
    set_buffer(kernel, reals), launch(kernel);
    return clSetUserEventStatus(gate, CL_COMPLETE) || clFinish(queue);
  }
  if (!strcmp(argv[2], "refills")) {
    gate = clCreateUserEvent(context, NULL);
    int wholes[9] = {0};
    cl_command_queue other = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
    set_buffer(kernel, reals);
    REQUIRE(!clEnqueueTask(queue, kernel, 1, &gate, NULL));
    REQUIRE(!clEnqueueWriteBuffer(other, reals, CL_TRUE, 0, sizeof wholes, wholes, NO_EVENTS));
    return clSetUserEventStatus(gate, CL_COMPLETE) || clFinish(queue);
  }
  if (!strcmp(argv[2], "extends"))
    clGetExtensionFunctionAddressForPlatform(NULL, "clSetKernelArgMemPointerINTEL");
  REQUIRE(!clSetKernelArg(kernel, 0, sizeof many, &many));
  set_buffer(kernel, wholes), launch(kernel);
  REQUIRE(!clEnqueueReadBuffer(queue, wholes, CL_TRUE, 0, sizeof counts, counts, NO_EVENTS));
  set_pointer(kernel, shared), launch(kernel);
  printf("buffer %d, pointer %d\n", counts[1], shared[1]);
}
