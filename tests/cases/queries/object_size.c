// __builtin_object_size and its dynamic form give what they give with plain Clang.
// variant: -O2 -flto=thin -fuse-ld=lld
// variant: -O0 -x c++
// variant: -O2 -x c++
// build: $PLAIN -w $SOURCE -o plain; $TYPEART -w $SOURCE -o ours
// run: ./plain >expected; ./ours >actual; diff expected actual; grep -c -x 'sized 40 40 40 40' actual
// stdout: 1
#include <stdio.h>
#include <stdlib.h>

#define BOS __builtin_object_size
#define SHOW(p)                                                                                            \
  printf("%s %zd %zd %zd %zd\n", #p, BOS(p, 0), BOS(p, 1), BOS(p, 2), __builtin_dynamic_object_size(p, 0))
#define PASS(p) printf("passed %s %zd %zd\n", #p, whole(p, 1), part(p, 1))

static size_t whole(void* const p __attribute__((pass_dynamic_object_size(0))), int unused) {
  return __builtin_dynamic_object_size(p, 0);
}
static size_t part(void* const p __attribute__((pass_object_size(1))), int unused) { return BOS(p, 1); }
__attribute__((alloc_size(1), noinline)) void* xmalloc(size_t bytes) { return malloc(bytes); }
__attribute__((alloc_size(1, 2), noinline)) void* xcalloc(size_t count, size_t size) { return calloc(count, size); }

struct pair { int* first; char name[8]; long last; };
static volatile size_t opaque = 10;

__attribute__((noinline)) void members(struct pair* unknown) {
  PASS(&unknown->first);
  PASS(unknown->name);
}

int main(void) {
  const size_t n = opaque, bytes = 3 * sizeof(long);
  int* const sized = (int*)malloc(10 * sizeof(int));
  int* const numbered = (int*)malloc(24);
  void* const untyped = malloc(sizeof(struct pair));
  struct pair* const pairs = (struct pair*)calloc(2, sizeof(struct pair));
  long* const named = (long*)xmalloc(bytes);
  void* const wrapped = xmalloc(12);
  short* const counted = (short*)xcalloc(3, sizeof(short));
  int* const resized = (int*)realloc(malloc(4), 5 * sizeof(int));
  int* const stacked = (int*)__builtin_alloca(3 * sizeof(int));
  double* changing = (double*)malloc(4 * sizeof(double));
  double* dynamic = (double*)xmalloc(n * sizeof(double));
  double* regrown = (double*)realloc(malloc(8), n * sizeof(double));
  struct pair local;
  int varying[n];
  void* const opaque_local = &local;
  char* const converted = (char*)opaque_local;

  SHOW(sized), SHOW(sized + 3), SHOW(numbered), SHOW(untyped), SHOW(pairs), SHOW(pairs->name), SHOW(named);
  SHOW(wrapped), SHOW(counted), SHOW(resized), SHOW(stacked), SHOW(changing), SHOW(dynamic), SHOW(regrown);
  SHOW(&local), SHOW(local.name), SHOW(varying), SHOW(converted);
  PASS(sized), PASS((char*)untyped), PASS(((struct pair*)untyped)->name), PASS(dynamic), PASS(&local.first);
  PASS(varying), PASS(converted), PASS(((struct pair){0}).name);
  PASS((int*)malloc(3 * sizeof(int))), PASS(xmalloc(7)), PASS((int*)xmalloc(n * sizeof(int))), PASS(realloc(NULL, n));
  members(&local);
}
