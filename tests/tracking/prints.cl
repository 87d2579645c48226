/* Functions with different numbers of parameters print, beside variables in other spaces. */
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
