// OpenMP's target regions run, here on the host's processor.
// on: host -O0
// on: host -O2 --typeart-device=track
// build: typeart-clang $FLAGS -fopenmp -fopenmp-targets=x86_64-pc-linux-gnu $SOURCE -o test
// run: OMP_TARGET_OFFLOAD=mandatory OMP_NUM_THREADS=2 ./test
// stdout: sum 2144, last 65, on the host 0, holds 1, count 60
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <typeart.h>
#include <typeart_device.h>

#pragma omp declare target
double weights[2] = {1, 2};
static double weigh(const double* pair) { return pair[0] * weights[0] + pair[1] * weights[1]; }
#pragma omp end declare target

int main(void) {
  double *field = malloc(64 * sizeof *field), sum = 0;
  int on_host = 0, holds = 1;
#pragma omp target teams distribute parallel for map(from : field[0 : 64]) reduction(+ : sum, on_host) reduction(& : holds)
  for (int index = 0; index < 64; index++) {
    double own[2] = {index, 1}, *block = malloc(sizeof own);
    *block = weigh(own);
    sum += field[index] = *block;
    on_host += omp_is_initial_device();
    holds &= TYPEART_DEVICE_ASSERT(own, 2, double);
    free(block);
  }
  typeart_type_info info;
  const int is_known = typeart_get_type(field + 4, &info) == TYPEART_OK && info.type_id == TYPEART_FLOAT_64;
  printf("sum %g, last %g, on the host %d, holds %d, count %zu\n", sum, field[63], on_host, holds, is_known ? info.count : 0);
}
