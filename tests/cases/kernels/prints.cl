// Functions with different numbers of parameters print, beside variables in other spaces.
// on: opencl -O0 -g
// on: opencl -O2
// files: ../../opencl/programs/setup.h ../../tracking/small.c
// build: typeart-clang small.c $LIBS -o test
// build: typeart-clang --typeart-device=track --target=spirv64 -c $FLAGS -cl-std=CL2.0 $SOURCE -o module.spv; spirv-val module.spv
// run: ./test module.spv
// stdout: own: 3 of type 23
// stdout: 1.5 and 2,3
// stdout: out: 4 of type 13
// stdout: private 0, buffer 0
#include <typeart_device.h>

#define SHOW(pointer) printf("%s: %lu of type %d\n", #pointer, typeart_device_query(pointer).count, typeart_device_query(pointer).type_id)

global int calls[4];

kernel void counts(global int* out) {
  float own[3] = {1.5f};
  SHOW(own);
  out[0] = printf("%.1f and %v2hld\n", own[out[1]], (int2)(2, 3) + calls[0]++);
  SHOW(out);
}

kernel void other(global int* a, int b, int c) { printf("%d\n", a[b] + c + (int)typeart_device_query(a).count); }
