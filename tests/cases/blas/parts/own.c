void dscal_(int* n, void* alpha, void* x, int* step) {
  for (int i = 0; i < *n; i++) ((long*)x)[i * *step] *= *(double*)alpha;
}
