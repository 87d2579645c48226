/* No barrier, id or assertion makes PoCL inline this kernel's callees. */
#include <typeart_device.h>

__attribute__((noinline)) static int left(const void* pointer) { return typeart_device_query(pointer).count; }

kernel void counts(global int* out) {
  local float tile[8];
  out[0] = left(tile + 1);
}
