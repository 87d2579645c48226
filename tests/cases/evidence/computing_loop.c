// A loop that only computes through a void* accessor gets no code, and a local that stays in the file is not tracked.
// on: host -O2
// build: $TYPEART -S -emit-llvm $SOURCE -o test.ll
// run: exits 1 grep -E "@__typeart_(view|lend|lent|stack|frame)" test.ll
// status: 0
// run: grep -c -m1 "fmul <" test.ll
// stdout: 1
struct array {
  double* items;
};

static void* at(const struct array* array, long index) { return array->items + index; }

static void twice(void* item) { *(double*)item *= 2; }

double scale(struct array array, long count) {
  double local = count;
  twice(&local);
  for (long index = 0; index < count; index++)
    twice((double*)at(&array, index));
  return local;
}
