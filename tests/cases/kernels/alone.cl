// A kernel without built-ins knows its local variables. No barrier, id or assertion makes PoCL inline its callees.
// on: opencl
// variant: -O0 -g
// files: ../../opencl/programs/setup.h ../../tracking/small.c
// build: typeart-clang small.c $LIBS -o test
// build: typeart-clang --typeart-device=track --target=spirv64 -c $FLAGS -cl-std=CL2.0 $SOURCE -o module.spv; spirv-val module.spv
// run: ./test module.spv
// stdout-has: private 7,
#include <typeart_device.h>

__attribute__((noinline)) static int left(const void* pointer) { return typeart_device_query(pointer).count; }

kernel void counts(global int* out) {
  local float tile[8];
  out[0] = left(tile + 1);
}
