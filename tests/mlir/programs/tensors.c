#include "check.h"
#include "matrix.h"

void _mlir_ciface_twice(matrix* result, matrix* a, matrix* b);
float* kept(void);

int main(void) {
  double left[] = {1, 2, 3, 4, 5, 6}, right[] = {7, 8, 9, 10, 11, 12}, expected[] = {1, 1, 278, 308};
  matrix a = matrix_of(left, 2, 3), b = matrix_of(right, 3, 2), c;
  _mlir_ciface_twice(&c, &a, &b);
  CHECK(memcmp(c.aligned, expected, sizeof expected) == 0);
  HOLDS(c.aligned, "4 x double");
  free(c.allocated);

  float* squares = kept();
  HOLDS(squares, "2 x float");
  CHECK(squares[0] == 1 && squares[1] == 4);
  free(squares);
  return done();
}
