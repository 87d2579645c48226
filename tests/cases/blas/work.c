// Work arrays, and routines that the reference library of Debian lacks.
// build: $TYPEART $SOURCE -lopenblas -o test
// run: ./test
// reports: none
// run: ./test faulty
// reports: marked
#include <lapack.h>
void cblas_daxpby(int n, double alpha, const double* x, int incx, double beta, double* y, int incy);
int main(int argc, char** argv) {
  const int is_faulty = argc > 1, query = -1, stated = 8 + is_faulty;
  int n = 2, info;
  double a[4] = {2, 1, 1, 3}, tau[2], best, pool[10];
  // A query touches only the first element of `work`.
  LAPACK_dgeqrf(&n, &n, 0, &n, 0, &best, &query, &info);
  // The pivots are cut out of an array of doubles.
  LAPACK_dgetrf(&n, &n, a, &n, (int*)(pool + 8), &info);
  LAPACK_dgeqrf(&n, &n, a, &n, tau, pool + 2, &stated, &info); // expect: buffer-overflow "9 x double through 'work'"
  cblas_daxpby(2 + is_faulty, 1, tau, 1, 1, a, 1); // expect: buffer-overflow "3 x double through 'x'"
}
