// Two branches give two findings, whichever thread meets them, and a struct's first member is named.
// files: parts/stacks.sh parts/wrapper.c parts/copy.c
// build: $PLAIN -c copy.c; $TYPEART -fopenmp -g $SOURCE wrapper.c copy.o -o test
// run: ./test
// reports: none
// run: bash stacks.sh 66 ./test faulty | cut -d' ' -f1-4; grep -c "'density' is" stderr.log
// stdout: [copy] < choose [odd]
// stdout: [copy] < choose [even]
// stdout: 2
#include <stdlib.h>
void save(const void* from, unsigned long bytes);
struct state {
  double *density, *pressure;
};
static volatile int calls;
__attribute__((noinline)) void choose(double* field, int is_odd, int extra) {
  if (is_odd)
    save(field, 32 + extra); // @odd
  else
    save(field, 32 + 2 * extra); // @even
  calls++;
}
int main(int argc, char** argv) {
  struct state state;
  state.density = malloc(4 * sizeof(double));
#pragma omp parallel for ordered schedule(static, 1) num_threads(3)
  for (int step = 1; step <= 6; step++) {
#pragma omp ordered
    choose(state.density, step % 2, argc - 1);
  }
  return 0;
}
