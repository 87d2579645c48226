// files: own
// build: clang-22 -c library.c; $TYPEART --typeart-api=own.api $SOURCE library.o -o test
// run: ./test
// reports: none
// run: ./test faulty
// reports: marked
#include <stdlib.h>
#define BLOCK(T, count) ((T*)calloc(count, sizeof(T)))
struct particle { double x[3]; int id; };
struct batch { int count; float* values; };
void store(const void*, size_t, int);
void gather(int, const int*, void*);
void scale(double, double*, int, int);
void submit(const struct batch*);
void load(void*, void*);
void rows(int, int, double**);
void* arena_take(void*, size_t, size_t);
void arena_give(void*, void*);
void smooth_(double*, int*, int*, int*, double*);

int main(int argc, char** argv) {
  const int bad = argc > 1;
  double field[8] = {0};
  store(field, 8, !bad); // expect: type-mismatch "store reads 8 x int through 'data', but the buffer holds double"
  store(BLOCK(struct particle, 3), 3 + bad, 2); // expect: buffer-overflow "4 x particle"
  store(field, 1001, 0);
  store(field, 9, 7);
  gather(2, (int[]){3, 4 + bad}, BLOCK(float, 7)); // expect: buffer-overflow "8 x float"
  scale(2, field, 3, bad ? -4 : -3); // expect: buffer-overflow "9 x double"
  scale(-0.0, field, 30, 1);
  scale(2, NULL, 0, 1);
  submit(&(struct batch){4 + bad, BLOCK(float, 4)}); // expect: buffer-overflow "'values'"
  load(&(long){8 + bad}, field); // expect: buffer-overflow
  rows(2, 4, (double*[]){field, BLOCK(double, 4 - bad)}); // expect: buffer-overflow "'row[1]'"

  // The first of these makes the later ones routine, and a fault must still show among them.
  for (int n = 1; n <= 8 + bad; n++) scale(2, field, n, 1); // expect: buffer-overflow "9 x double"

  char* arena = BLOCK(char, 256);
  double* pooled = arena_take(&arena, 4, sizeof(double));
  scale(2, pooled, 4 + bad, 1); // expect: buffer-overflow "'pooled' is 4 x double"
  arena_give(&arena, pooled);
  scale(2, pooled, 5, 1);

  // A work array of one type has room for another, also where it is a member.
  struct { int size; double work[8]; } solver = {0};
  gather(2, (int*)(solver.work + 4), NULL);
  if (bad) gather(2, (int*)solver.work, NULL); // expect: type-mismatch "'counts'"

  int m = 2, n = 3, ld = 3 + bad, short_ld = 1;
  double weight = 1;
  smooth_(field, &m, &n, &ld, &weight); // expect: buffer-overflow "3 lines of 2, with leading dimension 4"
  smooth_(field, &m, &(int){99}, &short_ld, &weight);
}
