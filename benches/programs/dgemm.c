/* Calls of a dgemm that does nothing. Argument: calls. With -DLIBRARY this is the BLAS. */
#include <stdlib.h>

#ifdef LIBRARY
void dgemm_(void) {}
/* It shows that the library's integers have 32 bits. */
int idamax_(int* n) { return *n; }
#else
void dgemm_(const char*, const char*, const int*, const int*, const int*, const double*, const double*, const int*,
            const double*, const int*, const double*, double*, const int*);

enum { SIDE = 16 };

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  double *a = calloc(SIDE * SIDE, sizeof *a), *b = calloc(SIDE * SIDE, sizeof *b), *c = calloc(SIDE * SIDE, sizeof *c);
  for (long calls = atol(argv[1]); calls > 0; calls--) {
    int n = SIDE;
    double one = 1, zero = 0;
    dgemm_("N", "T", &n, &n, &n, &one, a, &n, b, &n, &zero, c, &n);
  }
}
#endif
