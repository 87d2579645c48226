// Two threads, each with an OpenCL queue and a count of its own, launch the kernel of kernels.cl over and over.
// on: opencl
// files: ../../opencl/programs/setup.h ../../tracking/kernels.cl ../../tracking/questions.h ../../tracking/shapes.h
// build: typeart-clang --typeart-device=track --target=spirv64 -c $FLAGS -cl-std=CL2.0 kernels.cl -o kernels.spv; spirv-val kernels.spv
// build: $TYPEART $SOURCE $LIBS -o test
// run: ./test kernels.spv
// stdout: 28 right
// stdout: 28 right
// stderr: synchronised
// run: ./test kernels.spv faulty
// reports: marked
// stdout: 30 right
// stdout: 30 right
// stderr-has: error: work-item (2, 0, 0) of kernel 'asks' expects 9 x float, but the memory has only 32 of the 36 bytes
// stderr-has: note: 'reals' is 8 x float in private memory
// stderr-matches: \nsynchronised\n$
#include "setup.h"
#include "shapes.h"
#include <pthread.h>

#define SET(index, value) REQUIRE(clSetKernelArg(kernel, index, sizeof(value), &(value)) == CL_SUCCESS)
#define COPY_OF(array) clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof(array), array, NULL)

static cl_program program;
static int faulty;
static char marks[2][MARKS];

/* The program sees its own kernels and no twin. */
static cl_kernel find_among_all(void) {
  cl_kernel all[2];
  cl_uint count, arguments;
  char text[64];
  if (clCreateKernelsInProgram(program, 2, all, &count) != CL_SUCCESS)
    return clCreateKernel(program, "asks", NULL);
  clGetProgramInfo(program, CL_PROGRAM_KERNEL_NAMES, sizeof text, text, NULL);
  REQUIRE(count == 2 && strlen(text) == strlen("asks;silent"));
  clGetKernelInfo(all[0], CL_KERNEL_FUNCTION_NAME, sizeof text, text, NULL);
  cl_kernel kernel = all[strcmp(text, "asks") != 0];
  clGetKernelInfo(kernel, CL_KERNEL_NUM_ARGS, sizeof arguments, &arguments, NULL);
  REQUIRE(arguments == 9);
  REQUIRE(clGetKernelArgInfo(kernel, 9, CL_KERNEL_ARG_NAME, sizeof text, text, NULL) == CL_INVALID_ARG_INDEX);
  REQUIRE(clSetKernelArg(kernel, 9, sizeof(cl_mem), NULL) == CL_INVALID_ARG_INDEX);
  return kernel;
}

static void* work(void* second) {
  cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
  cl_kernel kernel = second ? find_among_all() : clCreateKernel(program, "asks", NULL);
  int count = second ? 24 : 8;
  particle three[3] = {0};
  foreign four[4] = {0};
  cl_float4 two[2] = {0};
  cl_mem out = COPY_OF(marks[0]), particles = COPY_OF(three), others = COPY_OF(four), quads = COPY_OF(two);
  cl_mem bytes = clCreateBuffer(context, CL_MEM_READ_WRITE, 40, NULL, NULL);
  cl_mem reals = clCreateBuffer(context, CL_MEM_READ_WRITE, count * sizeof(float), NULL, NULL);
  float* shared = clSVMAlloc(context, CL_MEM_READ_WRITE, (count + 2) * sizeof(float), 0);
  SET(0, out), SET(1, faulty), SET(2, reals), SET(3, count), SET(4, particles), SET(5, others), SET(6, bytes);
  clSetKernelArg(kernel, 7, count * sizeof(int), NULL), SET(8, quads);
  if (second)
    clSetKernelArgSVMPointer(kernel, 2, shared + 2), kernel = clCloneKernel(kernel, NULL);

  size_t all = 4 * 8, group = 4;
  cl_event last;
  for (int round = 0; round < 300; round++)
    REQUIRE(!clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &all, &group, 0, NULL, round == 299 ? &last : NULL));
  REQUIRE(second ? !clWaitForEvents(1, &last) : !clFinish(queue));
  REQUIRE(!clReleaseEvent(last));
  return out;
}

int main(int argc, char** argv) {
  faulty = argc > 2;
  start();
  program = load(argv[1], "");
  pthread_t other;
  void* out[2];
  pthread_create(&other, NULL, work, &other);
  out[0] = work(NULL);
  pthread_join(other, &out[1]);
  fputs("synchronised\n", stderr);
  for (int index = 0; index < 2; index++) {
    clEnqueueReadBuffer(queue, out[index], CL_TRUE, 0, MARKS, marks[index], NO_EVENTS);
    printf("%d right\n", right_lines(marks[index]));
  }
}
