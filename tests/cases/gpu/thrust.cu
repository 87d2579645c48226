// Thrust's vectors have their type, their capacity and their name in every space.
// on: cuda -O2
// run: device ./test
// passes: 1
#include "check.h"
#include <thrust/device_vector.h>
#include <thrust/host_vector.h>
#include <thrust/universal_vector.h>

template <class Vector> static void expect(Vector& vector, const char* contents, const char* name, typeart_space space) {
  const void* start = thrust::raw_pointer_cast(vector.data());
  const char* found_name;
  typeart_space found;
  HOLDS(start, contents);
  CHECK(typeart_get_name(start, &found_name) == TYPEART_OK && !strcmp(found_name, name));
  CHECK(typeart_get_space(start, &found) == TYPEART_OK && found == space);
}

int main() {
  thrust::host_vector<int> on_host(3);
  thrust::device_vector<double> on_device;
  thrust::universal_vector<float> managed;
  on_device.reserve(4);
  managed.reserve(5);
  expect(on_host, "3 x int", "on_host", TYPEART_SPACE_HOST);
  expect(on_device, "4 x double", "on_device", TYPEART_SPACE_GLOBAL);
  expect(managed, "5 x float", "managed", TYPEART_SPACE_MANAGED);
  return done();
}
