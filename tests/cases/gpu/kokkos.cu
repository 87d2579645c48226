// A View has its type, its extent and its label, whether or not typeart has compiled Kokkos itself.
// on: cuda
// files: libraries
// build: $TYPEART -w -g -c $SOURCE -o views.o
// build: typeart-clang++ $FLAGS -isystem toolkit/include -c kokkos_library.cpp; $TYPEART views.o kokkos_library.o $LIBS -o test
// build: clang++-22 -isystem toolkit/include -c kokkos_library.cpp; $TYPEART views.o kokkos_library.o $LIBS -o prebuilt
// build: typeart-nvcc --typeart-no-fallback $FLAGS -g -w -arch=sm_80 --extended-lambda -cudart shared $SOURCE kokkos_library.o -o nvcc
// run: for program in test prebuilt nvcc; do device ./$program; done
// passes: 3
// run: device ./test faulty >/dev/null
// reports: marked out-of-reach
// run: device ./prebuilt faulty >/dev/null
// reports: marked out-of-reach
// run: device ./nvcc faulty >/dev/null
// reports: marked out-of-reach
#include "Kokkos_Core.hpp"
#include "check.h"

struct Large { char bytes[600]; };
__global__ void scale(float* values) {}

static bool is_named(const void* address, const std::string& wanted) {
  const char* name;
  return typeart_get_name(address, &name) == TYPEART_OK && name == wanted;
}

int main(int argc, char** argv) {
  const bool faulty = argc > 1 && !strcmp(argv[1], "faulty");
  Kokkos::View<double> density("density", 100);
  Kokkos::View<float> odd("a label that does not fit into the string itself", 5), empty("", 0);
  Kokkos::View<double, Kokkos::HostSpace> mirror("two\nlines", 100);
  HOLDS(density.data() + 10, "90 x double");
  HOLDS(odd.data(), "5 x float");
  HOLDS(mirror.data(), "100 x double");
  CHECK(is_named(density.data() + 10, "density") && is_named(mirror.data(), "two lines"));
  CHECK(is_named(odd.data(), "a label that does not fit into the string itself"));
  typeart_space space;
  CHECK(typeart_get_space(density.data(), &space) == TYPEART_OK && space == TYPEART_SPACE_GLOBAL);

  scale<<<1, 1>>>(faulty ? (float*)density.data() : odd.data()); // expect: type-mismatch "kokkos.cu:29:" "'density' is 100 x double"
  cudaMemset(density.data() + faulty, 0, 100 * sizeof(double)); // expect: buffer-overflow "'density'"
  const Large large = {};
  if (faulty) {
    // For scripts/gpu-bundle, whose device may differ from the stand-in.
    int reaches;
    if (!cudaDeviceGetAttribute(&reaches, cudaDevAttrPageableMemoryAccess, 0) && !reaches) puts("out-of-reach");
    Kokkos::parallel_for(1, KOKKOS_LAMBDA(int i) { density(i) = mirror(i); }); // expect if out-of-reach: address-space "'two lines' is"
    Kokkos::parallel_for(1, KOKKOS_LAMBDA(int i) { mirror(i) = large.bytes[i]; }); // expect if out-of-reach: address-space "'mirror'"
  }
  Kokkos::parallel_for(1, KOKKOS_LAMBDA(int i) { density(i) = large.bytes[i] + mirror.size(); });

  // The next View is likely to get the same memory.
  density.release();
  mirror.release();
  Kokkos::View<float> again("again", 200);
  HOLDS(again.data(), "200 x float");
  CHECK(is_named(again.data(), "again") && !is_named(mirror.data(), "two lines"));
  scale<<<1, 1>>>(again.data());
  return done();
}
