#include <typeart_device.h>

kernel void counts(global int* out) {
  float own[3];
  out[0] = typeart_device_query(own).count;
  out[1] = typeart_device_query(out).count;
  TYPEART_DEVICE_ASSERT(out, 2, int);
}
