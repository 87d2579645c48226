// A user's function that only has the name of a BLAS routine is left alone, wherever it is defined.
// on: host -O0
// files: parts/own.c
// build: $TYPEART -include own.c $SOURCE -lopenblas -o same_file
// build: $TYPEART $SOURCE own.c -lopenblas -o other_file
// build: $PLAIN -shared -fPIC own.c -o libmyblas.so; $TYPEART $SOURCE ./libmyblas.so -lopenblas -o own_library
// build: $TYPEART $SOURCE -lopenblas -o shared
// build: $TYPEART $SOURCE -l:libopenblas.a -lm -o static
// run: ./same_file; ./other_file; ./own_library
// reports: none
// run: ./shared
// reports: marked
// run: ./static
// reports: marked
void dscal_(int* n, void* alpha, void* x, int* step);
int main(void) {
  int n = 2, step = 1;
  double alpha = 2;
  long counts[2] = {0};
  dscal_(&n, &alpha, counts, &step); // expect: type-mismatch
}
