// What the specification allows and PoCL alone would not show: old drivers, binaries, native kernels and user events.
// Each __wrap_ below stands in for another driver.
// on: opencl
// files: ../../opencl/programs/setup.h
// build: $TYPEART $SOURCE -Wl,--wrap={clGetDeviceInfo,clGetKernelArgInfo,clSetMemObjectDestructorCallback} $LIBS -o test
// run: for name in 1.0 1.1 binary native gated; do ./test $name; done
// reports: none
// run: ./test native faulty
// reports: marked native
// run: ./test gated faulty
// reports: marked gated
#include "setup.h"

#define IS(name) (!strcmp(wanted, name))
#define SET(kernel, index, value) REQUIRE(!clSetKernelArg(kernel, index, sizeof(value), &(value)))
#define COPY_OF(array) clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof(array), array, NULL)
#define WRITE(queue, from, ...) REQUIRE(!clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, sizeof from, from, __VA_ARGS__))

static const char* wanted;
static int faulty, wholes[4];
static float reals[4];

__typeof__(clGetDeviceInfo) __real_clGetDeviceInfo;
__typeof__(clGetKernelArgInfo) __real_clGetKernelArgInfo;
__typeof__(clSetMemObjectDestructorCallback) __real_clSetMemObjectDestructorCallback;

cl_int __wrap_clGetDeviceInfo(cl_device_id id, cl_device_info name, size_t size, char* answer, size_t* length) {
  cl_int status = __real_clGetDeviceInfo(id, name, size, answer, length);
  if (name == CL_DEVICE_VERSION && answer && (IS("1.0") || IS("1.1")))
    memcpy(answer + strlen("OpenCL "), wanted, 3);
  return status;
}

/* The loader would jump to a function that an old driver does not have. */
cl_int __wrap_clSetMemObjectDestructorCallback(cl_mem buffer, void (*callback)(cl_mem, void*), void* data) {
  REQUIRE(!IS("1.0"));
  return __real_clSetMemObjectDestructorCallback(buffer, callback, data);
}

cl_int __wrap_clGetKernelArgInfo(cl_kernel kernel, cl_uint index, cl_uint name, size_t size, void* answer, size_t* length) {
  REQUIRE(!IS("1.0") && !IS("1.1"));
  if (!IS("binary"))
    return __real_clGetKernelArgInfo(kernel, index, name, size, answer, length);
  /* A code generator's guess. */
  static const cl_uint space = CL_KERNEL_ARG_ADDRESS_GLOBAL;
  if (name != CL_KERNEL_ARG_TYPE_NAME && name != CL_KERNEL_ARG_ADDRESS_QUALIFIER)
    return CL_INVALID_VALUE;
  *length = name == CL_KERNEL_ARG_TYPE_NAME ? sizeof "int*" : sizeof space;
  if (answer)
    memcpy(answer, name == CL_KERNEL_ARG_TYPE_NAME ? (void*)"int*" : &space, *length);
  return CL_SUCCESS;
}

static cl_program through_binary(cl_program program) {
  size_t size;
  REQUIRE(!clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL));
  const unsigned char* bytes = malloc(size);
  REQUIRE(!clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof bytes, &bytes, NULL));
  program = clCreateProgramWithBinary(context, 1, &device, &size, &bytes, NULL, NULL);
  REQUIRE(!clBuildProgram(program, 1, &device, "", NULL, NULL));
  return program;
}

static void write_reals(void* arguments) { memcpy(*(void**)arguments, reals, sizeof reals); }

static void natively(cl_kernel floats) {
  cl_mem buffer = COPY_OF(wholes), slot = buffer;
  const void* place = &slot;
  if (!faulty)
    REQUIRE(!clEnqueueNativeKernel(queue, write_reals, &slot, sizeof slot, 1, &buffer, &place, NO_EVENTS));
  SET(floats, 0, buffer);  // expect if native: type-mismatch
}

/* A user event holds back commands until others, which are queued later, have run. */
static void out_of_order(cl_kernel floats) {
  cl_command_queue early = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
  cl_event gate = clCreateUserEvent(context, NULL);
  cl_mem buffer = COPY_OF(wholes);
  SET(floats, 0, buffer);  // expect if gated: type-mismatch
  REQUIRE(!clEnqueueTask(queue, floats, 1, &gate, NULL));
  REQUIRE(!clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, sizeof reals, reals, NO_EVENTS));
  if (!faulty)
    WRITE(early, reals, NO_EVENTS);
  REQUIRE(!clFinish(early) && !clSetUserEventStatus(gate, CL_COMPLETE) && !clFinish(queue));

  WRITE(queue, reals, NO_EVENTS), clFinish(queue);
  gate = clCreateUserEvent(context, NULL);
  WRITE(queue, wholes, 1, &gate, NULL), SET(floats, 0, buffer);
  REQUIRE(!clEnqueueTask(early, floats, NO_EVENTS));
  REQUIRE(!clFinish(early) && !clSetUserEventStatus(gate, CL_COMPLETE));

  WRITE(queue, wholes, NO_EVENTS);
  clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 16, faulty ? (void*)reals : wholes, NO_EVENTS);  // expect if gated: type-mismatch
}

int main(int argc, char** argv) {
  wanted = argv[1], faulty = argc > 2;
  start();
  const char* source = "kernel void floats(global float* data) { *data *= 2; }";
  cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
  REQUIRE(!clBuildProgram(program, 1, &device, "-cl-kernel-arg-info", NULL, NULL));
  cl_kernel floats = clCreateKernel(IS("binary") ? through_binary(program) : program, "floats", NULL);
  cl_mem buffer = COPY_OF(reals);
  SET(floats, 0, buffer);
  if (IS("native"))
    natively(floats);
  if (IS("gated"))
    out_of_order(floats);
  return clFinish(queue);
}
