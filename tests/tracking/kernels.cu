/* questions.h for CUDA and HIP. Two streams, each with a count of its own, have
   launches queued at once. With "measure" it only prints the count that a kernel is given for 7 floats. */
#include "faults.h"
#include <new>
#include <string.h>

#define GLOBAL
#define SHARED
#define CONSTANT
#define PRIVATE
#define FUNCTION static __device__
#define THREAD ((int)threadIdx.x)
#define BARRIER __syncthreads()
#include "questions.h"

struct inputs { particle* particles; void *others, *bytes; };
#define KERNEL(name) __global__ void name(char* marks, int faulty, void* reals, int count, inputs more)

__constant__ int table[6] = {1, 2, 3, 4, 5, 6};
__device__ long totals[3];

KERNEL(asks) {
  __shared__ double tile[16];
  extern __shared__ int scratch[];
  in_private(marks, faulty);
  in_variables(marks, faulty, tile, table);
  in_buffers(marks, faulty, reals, count, more.particles, more.others, more.bytes);
  in_full_table(marks);
  KNOWS(totals + 1, TYPEART_INT_64, 2, GLOBAL);
  KNOWS(scratch + 1, TYPEART_INT_32, count - 1, SHARED);
  FAULTY ASSERT(scratch, count + 1, int);  // expect: buffer-overflow
  FAULTY ASSERT(scratch, 1, float);        // expect if strict: type-mismatch
}

FUNCTION __attribute__((noinline)) int descend(char* marks, void* outer, int depth) {
  float own[2] = {0};
  KNOWS(outer, TYPEART_FLOAT_32, 2, PRIVATE);
  return depth ? descend(marks, own, depth - 1) + 1 : 0;
}

FUNCTION void out_of_sight(char* marks, void* pointer) {
  UNKNOWN(pointer);
}

KERNEL(recurses) {
  float first[2] = {0};
  descend(marks, first, count / 8);
  void (*volatile hidden)(char*, void*) = out_of_sight;
  hidden(marks, first);
}

#ifdef __HIP__
enum { RIGHT = 27 };
KERNEL(allocates) {}
#else
enum { RIGHT = 34 };
struct counted { int value; __device__ ~counted() { value = 0; } };

KERNEL(allocates) {
  double* block = (double*)malloc(5 * sizeof(double));
  particle* one = new particle;
  counted* several = new counted[3];
  KNOWS(block + 1, TYPEART_FLOAT_64, 4, GLOBAL);
  KNOWS(one, ID(particle), 1, GLOBAL);
  KNOWS(several + 1, ID(counted), 2, GLOBAL);
  FAULTY ASSERT(block, 6, double);  // expect if cuda not-crashed: buffer-overflow
  free(block), delete one, delete[] several;
  UNKNOWN(block);
  int* many[17];
  for (int*& each : many)
    each = new int;
  KNOWS(many[15], TYPEART_INT_32, 1, GLOBAL);
  UNKNOWN(many[16]);
  delete many[16];
  UNKNOWN(many[15]);
  for (int index = 0; index < 16; index++)
    delete many[index];
}
#endif

/* Gives the count behind its argument, in the largest block that there is. */
KERNEL(measures) { *marks = (char)typeart_device_query(reals).count; }

template <class T> static T* allocated(size_t count) {
  T* block;
  OK(GPU(Malloc)(&block, count * sizeof(T)));
  OK(GPU(Memset)(block, 0, count * sizeof(T)));
  return block;
}

static int measured(GPU(Stream_t) stream) {
  char *out = allocated<char>(1), count;
  measures<<<1, 1024, 0, stream>>>(out, 0, allocated<float>(7), 0, {});
  OK(GPU(GetLastError)());
  OK(GPU(StreamSynchronize)(stream));
  OK(GPU(Memcpy)(&count, out, 1, TO_HOST));
  return count;
}

int main(int argc, char** argv) {
  const int faulty = argc > 1 && !strcmp(argv[1], "faulty");
  if (argc > 1 && !strcmp(argv[1], "measure"))
    return printf("count %d\n", measured(0)) < 0;
#ifndef __HIP__
  puts("cuda");
  OK(cudaDeviceSetLimit(cudaLimitStackSize, 4096));
#endif
  GPU(Stream_t) streams[2];
  char* marks[2] = {allocated<char>(MARKS), allocated<char>(MARKS)};
  float* reals[2] = {allocated<float>(8), allocated<float>(24)};
  inputs more = {allocated<particle>(3), allocated<foreign>(4), NULL};
  OK(GPU(Malloc)(&more.bytes, 40));
  OK(GPU(DeviceSynchronize)());
  for (auto& stream : streams)
    OK(GPU(StreamCreate)(&stream));
  for (int round = 0; round < 600; round++) {
    const int which = round % 2, count = which ? 24 : 8;
    asks<<<2, 4, count * sizeof(int), streams[which]>>>(marks[which], faulty, reals[which], count, more);
  }
  for (int which = 0; which < 2; which++) {
    recurses<<<1, 4, 0, streams[which]>>>(marks[which], faulty, NULL, 24, more);
    allocates<<<1, 1, 0, streams[which]>>>(marks[which], faulty, NULL, 0, more);
  }
  OK(GPU(GetLastError)());
  for (int which = 0; which < 2; which++) {
    char copy[MARKS];
    OK(GPU(StreamSynchronize)(streams[which]));
    fputs("synchronised\n", stderr);
    OK(GPU(Memcpy)(copy, marks[which], MARKS, TO_HOST));
    REQUIRE(right_lines(copy) == RIGHT + 2 * faulty);
  }
  /* More launches than have room at one time, and one on a device that has forgotten its mappings. */
  for (int round = 0; round < 20000; round++)
    measures<<<1, 1>>>(marks[0], 0, reals[0], 0, more);
  REQUIRE(measured(streams[0]) == 7);
  OK(GPU(DeviceReset)());
  REQUIRE(measured(0) == 7);
}
