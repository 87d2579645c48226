// What the faulty run reaches beyond a block is one element, which lands in the allocator's padding or is only read.
// build: $TYPEART $SOURCE -lfftw3 -lfftw3f -o test
// run: ./test
// reports: none
// run: ./test faulty
// reports: marked
#include <fftw3.h>
#include <string.h>

static int bad;

static double* reals(int count) { return memset(fftw_alloc_real(count), 0, count * sizeof(double)); }
static fftw_complex* complexes(int count) { return memset(fftw_alloc_complex(count), 0, count * sizeof(fftw_complex)); }

int main(int argc, char** argv) {
  bad = argc > 1;
  fftw_complex *in = complexes(24), *out = complexes(24);
  fftw_plan plan = fftw_plan_dft_2d(4, 6, complexes(24 - bad), out, FFTW_FORWARD, FFTW_ESTIMATE);
  fftw_execute(plan); // expect: buffer-overflow "24 x double complex" "this call of fftw_plan_dft_2d"
  fftw_execute_dft(plan, in, out);
  fftw_execute_dft(plan, complexes(24 - bad), out); // expect: buffer-overflow "this call of fftw_plan_dft_2d"
  fftw_destroy_plan(plan);

  // Planned on stand-ins, and executed on the real arrays.
  fftw_complex stand_in[2];
  plan = fftw_plan_dft_1d(24, stand_in, stand_in + 1, FFTW_FORWARD, FFTW_ESTIMATE | FFTW_UNALIGNED);
  fftw_execute_dft(plan, in, out);
  fftw_destroy_plan(fftw_plan_dft_1d(24, NULL, NULL, FFTW_FORWARD, FFTW_ESTIMATE));

  // Measuring uses the arrays at once.
  fftw_plan_dft_r2c_1d(4, reals(4 - bad), complexes(3), FFTW_MEASURE); // expect: buffer-overflow "4 x double"
  fftw_execute(fftw_plan_dft_r2c(2, (int[]){4, 6}, reals(24), complexes(4 * 4), FFTW_ESTIMATE));
  double* padded = reals(4 * 8);
  fftw_execute(fftw_plan_dft_r2c_2d(4, 6, padded, (fftw_complex*)padded, FFTW_ESTIMATE));
  fftw_execute(fftw_plan_dft_c2r_2d(4, 6, complexes(4 * 4), reals(24), FFTW_ESTIMATE));

  // Three columns of an array of 4 by 5.
  int length = 4;
  fftw_r2r_kind kind = FFTW_DHT;
  plan = fftw_plan_many_r2r(1, &length, 3, reals(18 - bad), NULL, 5, 1, reals(12), NULL, 1, 4, &kind, FFTW_ESTIMATE);
  fftw_execute(plan); // expect: buffer-overflow "18 x double"
  fftw_iodim transform = {4, 5, 1}, batch = {3, 1, 4};
  plan = fftw_plan_guru_r2r(1, &transform, 1, &batch, reals(18 - bad), reals(12), &kind, FFTW_ESTIMATE);
  fftw_execute(plan); // expect: buffer-overflow "18 x double"

  double* doubles = fftw_malloc(8 * sizeof(double));
  float* floats = fftwf_malloc(8 * sizeof(float));
  fftwf_plan_r2r_1d(8, floats, floats, FFTW_DHT, FFTW_MEASURE);
  if (bad) fftwf_plan_r2r_1d(8, (float*)doubles, floats, FFTW_DHT, FFTW_MEASURE); // expect: type-mismatch "'doubles' is 8 x double"

  // Through pointers, one plan ends and another is made unseen. Some of these get an address that an earlier one had.
  __typeof__(fftw_destroy_plan)* volatile destroy = fftw_destroy_plan;
  __typeof__(fftw_plan_dft_1d)* volatile make = fftw_plan_dft_1d;
  for (int round = 0; round < 50; round++) {
    destroy(fftw_plan_dft_1d(24, in, out, FFTW_FORWARD, FFTW_ESTIMATE));
    fftw_complex *few = complexes(2), *result = complexes(2);
    fftw_execute_dft(make(2, few, result, FFTW_FORWARD, FFTW_ESTIMATE), few, result);
  }

  plan = fftw_plan_dft_1d(24, in, out, FFTW_FORWARD, FFTW_ESTIMATE);
  if (bad) fftw_free(in);
  fftw_execute(plan); // expect: use-after-free
}
