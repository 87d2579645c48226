/* Bisects an interval, and at each level hands two locals to a function that the compiler cannot see.
   Argument: leaves. */
#include <stdio.h>
#include <stdlib.h>

struct interval {
  double low, high;
  long leaves;
};

static void sample(const struct interval* interval, double* values) {
  const double step = (interval->high - interval->low) / 2;
  for (int i = 0; i < 3; i++) values[i] = 1 / (1 + interval->low + i * step);
}
static void (*volatile sampler)(const struct interval*, double*) = sample;

__attribute__((noinline)) static double integrate(double low, double high, long leaves) {
  const struct interval interval = {low, high, leaves};
  double values[3];
  sampler(&interval, values);
  if (leaves == 1) return (high - low) * (values[0] + 4 * values[1] + values[2]) / 6;
  const double middle = (low + high) / 2;
  return integrate(low, middle, leaves / 2) + integrate(middle, high, leaves - leaves / 2);
}

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  printf("%.6f\n", integrate(0, 1, atol(argv[1])));
}
