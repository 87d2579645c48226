// Integers must be as wide as those of the library that is loaded or linked in.
// on: host -O2
// build: $TYPEART -DINDEX=int $SOURCE -lopenblas -o narrow
// build: $TYPEART -DINDEX=long $SOURCE -lopenblas64 -o wide
// build: $TYPEART -DINDEX=long $SOURCE -lopenblas -o wide_on_narrow
// build: $TYPEART -DINDEX=int $SOURCE -lopenblas64 -o narrow_on_wide
// build: $TYPEART -DINDEX=long $SOURCE -l:libopenblas64.a -lm -o static
// build: $TYPEART -DINDEX=int $SOURCE -l:libopenblas64.a -lm -o narrow_on_static
// run: ./narrow; ./wide; ./static
// reports: none
// run: ./wide_on_narrow
// reports: marked
// stderr-has: libopenblas.so.0 has integers of 32 bits
// run: ./narrow_on_wide
// reports: marked
// stderr-has: libopenblas64.so.0 has integers of 64 bits
// run: ./narrow_on_static
// reports: marked
// stderr-has: the library that is linked in has integers of 64 bits
INDEX idamax_(INDEX* n, double* x, INDEX* step);
// The zeros make the call harmless at either width.
INDEX n[2] = {3}, step[2] = {1};
int main(void) {
  double x[3] = {1, 3, 2};
  return (int)idamax_(n, x, step) != 2; // expect: type-mismatch "'n'"
}
