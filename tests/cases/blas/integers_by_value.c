// CBLAS with the header of one width and the library of the other. A suffix says that the integers are wide.
// on: host -O2
// files: parts/suffixed.c
// build: $PLAIN -shared -fPIC suffixed.c -o libopenblas64_.so
// build: $TYPEART -DINDEX=int $SOURCE -lopenblas -o narrow
// build: $TYPEART -DINDEX=long $SOURCE -lopenblas64 -o wide
// build: $TYPEART -DINDEX=int $SOURCE -lopenblas64 -o narrow_on_wide
// build: $TYPEART -DINDEX=long -Dcblas_dscal=cblas_dscal64_ $SOURCE ./libopenblas64_.so -o suffixed
// build: $TYPEART -DINDEX=int -Dcblas_dscal=cblas_dscal64_ $SOURCE ./libopenblas64_.so -o narrow_on_suffixed
// run: ./narrow; ./wide; ./suffixed
// reports: none
// run: ./narrow_on_wide
// reports: marked width
// run: ./narrow_on_suffixed
// reports: marked width
// run: ./suffixed faulty
// reports: marked length
void cblas_dscal(INDEX n, double alpha, double* x, INDEX step);
int main(int argc, char** argv) {
  double x[3] = {1, 3, 2};
  cblas_dscal(2 + argc, 2, x, 1); // expect if width: type-mismatch "'n' with 32 bits" "integers of 64 bits" // expect if length: buffer-overflow "4 x double"
}
