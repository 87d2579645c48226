/* A memref of two dimensions, as MLIR's C interface passes it. */
#pragma once
#include <stdint.h>

typedef struct {
  double *allocated, *aligned;
  int64_t offset, sizes[2], strides[2];
} matrix;

static inline matrix matrix_of(double* data, int64_t rows, int64_t columns) {
  return (matrix){data, data, 0, {rows, columns}, {columns, 1}};
}
