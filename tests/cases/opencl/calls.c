// Each check has a correct call and a faulty one, which only the argument "faulty" runs. The condition "spirv" marks
// what clGetKernelArgInfo cannot tell.
// on: opencl
// files: ../../opencl/programs/setup.h ../../opencl/programs/signatures.cl ../../opencl/programs/plain.c
// build: typeart-clang --target=spirv64 -cl-std=CL2.0 -O2 -c signatures.cl -o signatures.spv
// build: clang-22 -c plain.c; $TYPEART $SOURCE plain.o $LIBS -o test
// run: ./test signatures.cl; ./test signatures.spv
// reports: none
// run: ./test signatures.cl faulty
// reports: marked
// run: ./test signatures.spv faulty
// reports: marked spirv
// stderr-has: error: clSetKernelArg sets argument 0 ('data') of kernel 'ints', but the buffer holds float where int is expected
// stderr-has: signatures.cl:7:1: note: kernel 'ints' declares argument 0 ('data') as global int*
// stderr-has: runs kernel 'shaped' in work-groups of 2 x 4 x 1, but it requires 4 x 2 x 1
// run: TYPEART_CHECK=off ./test signatures.spv faulty
// reports: none
// The types that a driver derives from a plain module are guesses, and must not be believed.
// build: clang-22 --target=spirv64 -cl-std=CL2.0 -O2 -c signatures.cl -o signatures.spv
// run: ./test signatures.spv
// reports: none
#include "setup.h"

#define FAULTY if (faulty)
#define SET(kernel, index, value) clSetKernelArg(kernel, index, sizeof(value), &(value))
#define COPY_OF(array) clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof(array), array, NULL)
#define OF_SIZE(size) clCreateBuffer(context, CL_MEM_READ_WRITE, size, NULL, NULL)
#define READ(buffer, offset, size, to) clEnqueueReadBuffer(queue, buffer, CL_TRUE, offset, size, to, NO_EVENTS)
#define WRITE(buffer, offset, size, from) clEnqueueWriteBuffer(queue, buffer, CL_TRUE, offset, size, from, NO_EVENTS)

void replace_buffers(cl_context context, cl_mem* all, int count, size_t size);
void replace_kernels(cl_program program, cl_kernel* all, int count, const char* name);

static int faulty;
static cl_program program;
static cl_kernel floats, ints, vectors, halves, bytes, structs, spaces, picture, shaped;
static float reals[32];
static int wholes[32];

static void values(void) {
  float gain = 2;
  double wide = 2;
  int count = 1;
  cl_float2 shift = {{1, 2}};
  cl_int2 steps = {{1, 2}};
  struct { float low, high; } limits = {0};
  struct { float low; int high; } mixed = {0};
  char packed[16] = {0};
  _Bool flag = 1;
  cl_mem buffer = COPY_OF(reals);
  SET(floats, 1, gain), SET(ints, 1, count), SET(ints, 2, flag), SET(vectors, 2, shift), SET(structs, 1, limits);
  clSetKernelArg(floats, 1, sizeof(float), packed + 4), clSetKernelArg(floats, 1, sizeof(float), &mixed.low);
  FAULTY SET(floats, 1, count);   // expect: type-mismatch
  FAULTY SET(floats, 1, wide);    // expect: type-mismatch
  FAULTY SET(floats, 1, buffer);  // expect: type-mismatch
  FAULTY SET(floats, 0, gain);    // expect: type-mismatch
  FAULTY SET(vectors, 2, gain);   // expect: type-mismatch
  FAULTY SET(vectors, 2, steps);  // expect: type-mismatch
  FAULTY SET(structs, 1, mixed);  // expect if spirv: type-mismatch
  REQUIRE(SET(floats, 7, gain) == CL_INVALID_ARG_INDEX && SET(NULL, 0, gain) == CL_INVALID_KERNEL);
}

static void elements(int count) {
  struct { int count; float data[8]; int flags; } record = {0};
  cl_half small[8] = {0};
  cl_mem from_data = COPY_OF(reals), from_size = OF_SIZE(count * sizeof(int)), untyped = OF_SIZE(256);
  cl_mem member = COPY_OF(record.data), packed = COPY_OF(small), single = OF_SIZE(sizeof(float)), none = NULL;
  cl_mem quads = OF_SIZE(count * sizeof(cl_float4)), mixed = OF_SIZE(sizeof(double) + count * sizeof(int));
  SET(floats, 0, from_data), SET(floats, 0, untyped), SET(floats, 0, member), SET(floats, 0, quads);
  SET(floats, 0, none), clSetKernelArg(floats, 0, sizeof(cl_mem), NULL);
  SET(ints, 0, from_size), SET(ints, 0, untyped), SET(ints, 0, mixed);
  SET(vectors, 0, from_data), SET(vectors, 0, single), SET(vectors, 1, quads), SET(halves, 0, packed);
  SET(bytes, 1, from_data), SET(bytes, 1, from_size);
  FAULTY SET(ints, 0, from_data);    // expect: type-mismatch
  FAULTY SET(floats, 0, from_size);  // expect: type-mismatch
  FAULTY SET(ints, 0, member);       // expect: type-mismatch
  FAULTY SET(ints, 0, quads);        // expect: type-mismatch
  FAULTY SET(halves, 0, from_data);  // expect: type-mismatch

  /* A kernel may write anything through a void*. */
  cl_mem scratch = COPY_OF(reals);
  SET(bytes, 0, scratch), READ(scratch, 0, sizeof wholes, wholes), SET(ints, 0, scratch);
}

static void layouts(void) {
  struct { cl_float3 centre; cl_int tag; } aligned[4] = {0};
  struct { float centre[3]; int tag; } tight[4] = {0};
  struct { float x, y, z; } triples[8] = {0};
  struct { float x, y, z, unused; } quads[8] = {0};
  cl_mem good = COPY_OF(aligned), bad = COPY_OF(tight), threes = COPY_OF(triples), fours = COPY_OF(quads);
  cl_mem points = COPY_OF(triples);
  SET(structs, 0, good), SET(structs, 2, points), SET(vectors, 1, fours), SET(floats, 0, threes);
  FAULTY SET(structs, 0, bad);     // expect if spirv: type-mismatch
  FAULTY SET(structs, 2, fours);   // expect if spirv: type-mismatch
  FAULTY SET(vectors, 1, threes);  // expect: type-mismatch
}

static void spaces_and_handles(void) {
  cl_image_format format = {CL_RGBA, CL_FLOAT};
  cl_image_desc shape = {CL_MEM_OBJECT_IMAGE2D, 2, 2};
  cl_mem image = clCreateImage(context, CL_MEM_COPY_HOST_PTR, &format, &shape, reals, NULL), buffer = COPY_OF(reals);
  cl_sampler sampler = clCreateSampler(context, CL_FALSE, CL_ADDRESS_CLAMP, CL_FILTER_NEAREST, NULL);
  float* pointer = calloc(256, sizeof(float));
  clSetKernelArg(spaces, 0, 64, NULL), SET(spaces, 1, buffer), SET(picture, 0, image), SET(picture, 1, sampler);
  FAULTY SET(spaces, 0, buffer);               // expect: address-space
  FAULTY clSetKernelArg(spaces, 1, 64, NULL);  // expect: address-space
  FAULTY SET(floats, 0, pointer);              // expect: address-space
  FAULTY SET(picture, 0, buffer);              // expect: type-mismatch
  FAULTY clSetKernelArg(spaces, 1, 8, buffer); // expect: type-mismatch
  FAULTY SET(floats, 0, image);                // expect: type-mismatch
}

static void shared_memory(int count) {
  struct pair { int key; float value; }* pairs = clSVMAlloc(context, CL_MEM_READ_WRITE, count * sizeof *pairs, 0);
  float* values = clSVMAlloc(context, CL_MEM_READ_WRITE, count * sizeof(float), 0);
  void *untyped = clSVMAlloc(context, CL_MEM_READ_WRITE, 64, 0), *freed[] = {pairs};
  clSetKernelArgSVMPointer(floats, 0, values + 3), clSetKernelArgSVMPointer(floats, 0, &pairs[1].value);
  clSetKernelArgSVMPointer(ints, 0, untyped), clSetKernelArgSVMPointer(ints, 0, NULL);
  clEnqueueSVMMemcpy(queue, CL_TRUE, values, reals, count * sizeof(float), NO_EVENTS);
  FAULTY clSetKernelArgSVMPointer(ints, 0, values);                                   // expect: type-mismatch
  FAULTY clSetKernelArgSVMPointer(floats, 1, values);                                 // expect: type-mismatch
  FAULTY clSetKernelArgSVMPointer(spaces, 0, values);                                 // expect: address-space
  FAULTY clEnqueueSVMMemcpy(queue, CL_TRUE, values, wholes, 16, NO_EVENTS);           // expect: type-mismatch
  FAULTY clEnqueueSVMMemcpy(queue, CL_TRUE, reals, values, sizeof reals, NO_EVENTS);  // expect: buffer-overflow
  clSVMFree(context, values), clSVMFree(context, untyped);
  clEnqueueSVMFree(queue, 1, freed, NULL, NULL, NO_EVENTS), clFinish(queue);
}

static void transfers(void) {
  float* few = calloc(4, sizeof *few);
  cl_float4 quads[8];
  char raw[128];
  cl_mem buffer = COPY_OF(reals), other = COPY_OF(wholes), same = OF_SIZE(64 * sizeof(float));
  cl_mem wide = OF_SIZE(8 * sizeof(cl_float4));
  READ(buffer, 16, 16, few), READ(buffer, 0, sizeof quads, quads), READ(buffer, 3, 7, raw), WRITE(buffer, 8, 16, few);
  clEnqueueCopyBuffer(queue, buffer, same, 0, 32, 64, NO_EVENTS), READ(wide, 0, sizeof reals, reals);
  FAULTY READ(buffer, 0, 16, wholes);                                      // expect: type-mismatch
  FAULTY READ(wide, 0, 16, wholes);                                        // expect: type-mismatch
  FAULTY WRITE(buffer, 0, 16, wholes);                                     // expect: type-mismatch
  FAULTY clEnqueueCopyBuffer(queue, other, same, 0, 0, 64, NO_EVENTS);     // expect: type-mismatch
  FAULTY WRITE(buffer, 0, 20, few);                                        // expect: buffer-overflow
  FAULTY READ(buffer, 120, 16, few);                                       // expect: buffer-overflow
  FAULTY clEnqueueCopyBuffer(queue, buffer, same, 0, 200, 64, NO_EVENTS);  // expect: buffer-overflow
  FAULTY clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, 20, few, NULL);     // expect: buffer-overflow

  size_t origin[3] = {0, 0, 0}, lower[3] = {0, 3, 0}, region[3] = {8, 2, 1};
#define RECTANGLE(Verb, at, host, pitch) \
  clEnqueue##Verb##BufferRect(queue, buffer, CL_TRUE, at, origin, region, 32, 0, pitch, 0, host, NO_EVENTS)
  RECTANGLE(Read, origin, few, 0), RECTANGLE(Write, origin, reals, 64);
  FAULTY RECTANGLE(Read, origin, wholes, 0);  // expect: type-mismatch
  FAULTY RECTANGLE(Read, lower, few, 0);      // expect: buffer-overflow
  FAULTY RECTANGLE(Write, origin, few, 12);   // expect: buffer-overflow
}

static void retyping(void) {
  int zero = 0;
  size_t one = 1;
  cl_mem buffer = COPY_OF(reals), second = COPY_OF(reals), staging = OF_SIZE(128);
  WRITE(buffer, 0, sizeof wholes, wholes), SET(ints, 0, buffer);
  FAULTY SET(floats, 0, buffer);  // expect: type-mismatch
  clEnqueueCopyBuffer(queue, buffer, second, 0, 0, sizeof wholes, NO_EVENTS), SET(ints, 0, second);

  /* Passed first, and filled in time. */
  SET(floats, 0, second), SET(floats, 1, reals[0]), WRITE(second, 0, sizeof reals, reals);
  REQUIRE(clEnqueueNDRangeKernel(queue, floats, 1, NULL, &one, NULL, NO_EVENTS) == CL_SUCCESS);
  /* Filled too late. */
  FAULTY SET(floats, 0, buffer);  // expect: type-mismatch
  FAULTY clEnqueueNDRangeKernel(queue, floats, 1, NULL, &one, NULL, NO_EVENTS);
  WRITE(buffer, 0, sizeof reals, reals);

  WRITE(staging, 0, sizeof reals, reals), WRITE(staging, 0, 16, wholes), SET(ints, 0, staging);
  clEnqueueFillBuffer(queue, buffer, &zero, sizeof zero, 0, sizeof reals, NO_EVENTS);
  SET(floats, 0, buffer), SET(ints, 0, buffer);

  float* same = clEnqueueMapBuffer(queue, second, CL_TRUE, CL_MAP_WRITE, 0, sizeof reals, NO_EVENTS, NULL);
  clEnqueueUnmapMemObject(queue, second, same, NO_EVENTS);
  FAULTY READ(second, 0, 16, wholes);  // expect: type-mismatch
  int* other = clEnqueueMapBuffer(queue, second, CL_TRUE, CL_MAP_WRITE, 0, sizeof reals, NO_EVENTS, NULL);
  clEnqueueUnmapMemObject(queue, second, other, NO_EVENTS), READ(second, 0, 16, wholes);
}

static void sub_buffers(void) {
  static int many[256];
  cl_buffer_region middle = {1024, 1024}, last = {2048, 1024};
  cl_mem whole = OF_SIZE(768 * sizeof(float));
  cl_mem part = clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &middle, NULL);
  cl_mem rest = clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &last, NULL);
  REQUIRE(part && rest);
  SET(floats, 0, part);
  FAULTY READ(part, 0, 16, wholes);     // expect: type-mismatch
  FAULTY READ(part, 1020, 16, reals);   // expect: buffer-overflow
  WRITE(part, 0, sizeof many, many), SET(ints, 0, part), READ(whole, 1024, 16, wholes), READ(whole, 0, 16, reals);
  FAULTY READ(whole, 1024, 16, reals);  // expect: type-mismatch
  clRetainMemObject(rest), clReleaseMemObject(rest), clReleaseMemObject(whole), SET(floats, 0, rest);
  FAULTY SET(ints, 0, rest);            // expect: type-mismatch

  /* A fill that starts in bytes and ends in the typed part. */
  whole = OF_SIZE(2048), part = clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &middle, NULL);
  WRITE(part, 0, sizeof many, many), clEnqueueFillBuffer(queue, whole, reals, sizeof(float), 0, 2048, NO_EVENTS);
  SET(floats, 0, part);
}

static void launches(void) {
  size_t all[3] = {8, 4, 1}, required[3] = {4, 2, 1}, turned[3] = {2, 4, 1};
  REQUIRE(clEnqueueNDRangeKernel(queue, shaped, 2, NULL, all, required, NO_EVENTS) == CL_SUCCESS);
  FAULTY clEnqueueNDRangeKernel(queue, shaped, 2, NULL, all, turned, NO_EVENTS);    // expect: launch-bounds
  FAULTY clEnqueueNDRangeKernel(queue, shaped, 1, NULL, all, required, NO_EVENTS);  // expect: launch-bounds
  FAULTY clEnqueueTask(queue, shaped, NO_EVENTS);                                   // expect: launch-bounds
}

/* Of so many handles, the allocator hands some out again. */
static void reused_handles(void) {
  enum { MANY = 256 };
  cl_mem of_ints = COPY_OF(wholes), old_buffers[MANY], buffers[MANY];
  cl_kernel old_kernels[MANY], kernels[MANY];
  int reused_buffers = 0, reused_kernels = 0;
  for (int i = 0; i < MANY; i++)
    old_buffers[i] = buffers[i] = COPY_OF(reals);
  for (int i = 0; i < MANY; i++)
    old_kernels[i] = kernels[i] = clCreateKernel(program, "floats", NULL), SET(kernels[i], 0, buffers[i]);
  replace_kernels(program, kernels, MANY, "ints"), replace_buffers(context, buffers, MANY, sizeof wholes);
  for (int i = 0; i < MANY; i++) {
    SET(ints, 0, buffers[i]), READ(buffers[i], 0, sizeof wholes, wholes), SET(kernels[i], 0, of_ints);
    for (int j = 0; j < MANY; j++)
      reused_buffers += buffers[i] == old_buffers[j], reused_kernels += kernels[i] == old_kernels[j];
  }
  REQUIRE(reused_buffers && reused_kernels);
}

int main(int argc, char** argv) {
  faulty = argc > 2;
  start();
  program = load(argv[1], "-cl-kernel-arg-info");
#define KERNEL(name) REQUIRE(name = clCreateKernel(program, #name, NULL))
  KERNEL(floats), KERNEL(ints), KERNEL(vectors), KERNEL(halves), KERNEL(bytes);
  KERNEL(structs), KERNEL(spaces), KERNEL(picture), KERNEL(shaped);
  reused_handles(), values(), elements(8), layouts(), spaces_and_handles(), shared_memory(8);
  transfers(), retyping(), launches(), sub_buffers();
  return clFinish(queue);
}
