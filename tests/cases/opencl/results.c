// The kernel of features.cl gives the results of its plain build.
// on: opencl
// files: ../../opencl/programs/setup.h ../../opencl/programs/features.cl
// build: $TYPEART $SOURCE $LIBS -o test
// build: clang-22 --target=spirv64 -cl-std=CL2.0 $FLAGS -c features.cl -o plain.spv
// build: typeart-clang --target=spirv64 -cl-std=CL2.0 $FLAGS -c features.cl -o ours.spv; spirv-val ours.spv
// run: ./test plain.spv
// stdout: tag 10
// stdout: 17.0 120.5 223.8 327.0, last 3, total 46
// run: ./test ours.spv
// stdout: tag 10
// stdout: 17.0 120.5 223.8 327.0, last 3, total 46
#include "setup.h"

typedef struct { cl_float3 centre; cl_int tag; cl_uchar4 colour; } body;

int main(int argc, char** argv) {
  start();
  cl_kernel kernel = clCreateKernel(load(argv[argc - 1], ""), "everything", NULL);
  body bodies[4] = {0}, bias = {{{0, 4, 0}}, 10, {{0, 0, 0, 0}}};
  float out[4], texels[16];
  int total = 0;
  size_t four = 4;
  for (int i = 0; i < 16; i++)
    texels[i] = i, bodies[i % 4].centre.z = 100 * (i % 4);
  cl_image_format format = {CL_RGBA, CL_FLOAT};
  cl_image_desc shape = {CL_MEM_OBJECT_IMAGE2D, 2, 2};
  cl_mem image = clCreateImage(context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, &format, &shape, texels, NULL);
  cl_sampler sampler = clCreateSampler(context, CL_FALSE, CL_ADDRESS_CLAMP, CL_FILTER_NEAREST, NULL);
  cl_mem results = clCreateBuffer(context, CL_MEM_WRITE_ONLY, sizeof out, NULL, NULL);
  cl_mem all = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof bodies, bodies, NULL);
  cl_mem sum = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof total, &total, NULL);
#define SET(index, value) REQUIRE(clSetKernelArg(kernel, index, sizeof value, &value) == CL_SUCCESS)
  SET(0, results), SET(1, all), SET(2, bias), SET(3, image), SET(4, sampler), SET(5, sum);
  clSetKernelArg(kernel, 6, sizeof out, NULL);
  REQUIRE(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &four, &four, NO_EVENTS) == CL_SUCCESS);
  clEnqueueReadBuffer(queue, results, CL_TRUE, 0, sizeof out, out, NO_EVENTS);
  clEnqueueReadBuffer(queue, all, CL_TRUE, 0, sizeof bodies, bodies, NO_EVENTS);
  clEnqueueReadBuffer(queue, sum, CL_TRUE, 0, sizeof total, &total, NO_EVENTS);
  printf("%.1f %.1f %.1f %.1f, last %d, total %d\n", out[0], out[1], out[2], out[3], bodies[3].tag, total);
}
