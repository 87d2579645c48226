// Prints the nanoseconds of a call of dgemm, which scripts/bench-blas links to one that does nothing.
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

void dgemm_(const char*, const char*, const int*, const int*, const int*, const double*, const double*, const int*,
            const double*, const int*, const double*, double*, const int*);
void cblas_dgemm(int, int, int, int, int, int, double, const double*, int, const double*, int, double, double*, int);

enum { SIDE = 16, CALLS = 20000, ROUNDS = 100 };
static double *a, *b, *c;

static void from_c(void) { cblas_dgemm(101, 111, 112, SIDE, SIDE, SIDE, 1, a, SIDE, b, SIDE, 0, c, SIDE); }

static void with_locals(void) {
  int n = SIDE;
  double one = 1, zero = 0;
  dgemm_("N", "T", &n, &n, &n, &one, a, &n, b, &n, &zero, c, &n);
}

// As a Fortran procedure does with its own arguments.
__attribute__((noinline)) void pass_on(const int* n, const double* one, const double* zero) {
  dgemm_("N", "T", n, n, n, one, a, n, b, n, zero, c, n);
}

static void with_dummies(void) {
  int n = SIDE;
  double one = 1, zero = 0;
  pass_on(&n, &one, &zero);
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return time.tv_sec * 1e9 + time.tv_nsec;
}

static void measure(const char* name, void (*call)(void)) {
  double least = 1e18;
  for (int round = 0; round < ROUNDS; round++) {
    const double start = now();
    for (int turn = 0; turn < CALLS; turn++)
      call();
    const double time = (now() - start) / CALLS;
    least = time < least ? time : least;
  }
  printf("%5.0f  %s\n", least, name);
}

int main(void) {
  a = calloc(SIDE * SIDE, sizeof *a), b = calloc(SIDE * SIDE, sizeof *b), c = calloc(SIDE * SIDE, sizeof *c);
  measure("cblas_dgemm", from_c);
  measure("dgemm_, with variables for its numbers", with_locals);
  measure("dgemm_, with pointers that were passed on", with_dummies);
}
