// Legal or accepted C that a rewriting front end could trip over.
// variant: -O2 -std=gnu89
// variant: -O1 -g -fsanitize=undefined -fno-sanitize=function
// variant: -O1 --coverage
// variant: -O1 -fprofile-instr-generate -fcoverage-mapping -finstrument-functions
// run: ./test
// passes: 1
#include "check.h"
#include <stdarg.h>

struct nothing {};
struct incomplete;
struct table { void* (*allocate)(size_t); char name[]; };
typedef void (*routine)(void);

char* old_style();
char* old_style(size) unsigned size; { return malloc(size); }
static void* variadic(int count, ...) {
  va_list list;
  void* block;
  va_start(list, count);
  block = malloc(va_arg(list, size_t));
  va_end(list);
  return block;
}
static void* tail(size_t bytes) { __attribute__((musttail)) return malloc(bytes); }
static int* typed_tail(size_t bytes) { return (int*)tail(bytes); }
static void* valloc_of_my_own(int a, int b) { return NULL; }

static int chosen(void) { return 7; }
static int (*resolve(void))(void) { return chosen; }
int indirect(void) __attribute__((ifunc("resolve")));

static void clean(void* slot) { free(*(void**)slot); }

static int jumps(int where) {
  static void* const labels[] = {&&first, &&second};
  void* block = malloc(8);
  int local[2] = {1, 2};
  HOLDS(local, "2 x int");
  __asm__ goto("" : : : : second);
  goto* labels[where];
first:
  return *(int*)block = local[0];
second:
  return (int)(*(float*)block = local[1]);
}

int main(void) {
  const size_t n = ten;
  static char* const constant = (char*)(void*)&ten;
  struct table table = {malloc};
  struct nothing *none = malloc(n * sizeof *none), local_none;
  int (*(*arrays)[n])[n] = malloc(sizeof *arrays);
  void* fallback = NULL;
  int grid[n][n];
  __attribute__((cleanup(clean))) double* cleaned = malloc(80);

  HOLDS(none, "0 bytes");
  HOLDS_OR_UNKNOWN(&local_none, "0 bytes");
  HOLDS(arrays, "10 x ptr");
  HOLDS(grid[9], "10 x int");
  HOLDS(cleaned, "10 x double");
  HOLDS((short*)old_style(20), "10 x short");
  HOLDS((long*)variadic(1, n * sizeof(long)), "10 x long int");
  HOLDS((float*)table.allocate(n * 4), "10 x float");
  HOLDS((int*)(fallback ?: malloc(40)), "10 x int");
  HOLDS((struct incomplete*)malloc(8), "8 bytes");
  HOLDS((routine)malloc(8), "8 bytes");
  HOLDS((routine*)malloc(8), "1 x ptr");
  HOLDS(_Generic(n, size_t: (int*)malloc(4), default: 0), "1 x int");
  HOLDS(__builtin_choose_expr(1, (int*)malloc(4), 0), "1 x int");
  HOLDS((double*)__builtin_assume_aligned(malloc(n * sizeof(double)), 16), "10 x double");
  HOLDS_OR_UNKNOWN(typed_tail(8), "2 x int");
  CHECK((int*)valloc_of_my_own(sizeof(int), 2) == NULL);
  CHECK(__builtin_object_size((int*)malloc(2 * sizeof(int)), 0) == 8);
  CHECK(sizeof *(int*)malloc(1) == 4 && constant && indirect() == 7 && jumps(0) == 1 && jumps(1) == 2);
  return done();
}
