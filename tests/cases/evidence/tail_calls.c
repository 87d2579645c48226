// Views and loans cost no tail call: each of these recursions would otherwise overflow the stack.
// on: host -O2
// run: ./test
// stdout: 1 1 1 1
#include <stdio.h>

enum { DEPTH = 20000000 };
void* volatile seen;
int (*volatile step)(void*, long);
int* (*volatile find)(int*);

static int through_pointer(void* data, long left) {
  int* values = data;
  return left ? step(values, left - 1) : *values;
}

__attribute__((noinline)) int odd(void* data, long left);
__attribute__((noinline)) int even(void* data, long left) {
  int* values = data;
  return left ? odd(values, left - 1) : step(values, 0);
}
int odd(void* data, long left) {
  int* values = data;
  seen = values;
  int result = even(values, left - 1);
  return result;
}

// Only as a loop does this need no stack.
static long counting(void* data, long left) {
  int* values = data;
  return left ? *values + counting(values, left - 1) : step(values, 0);
}

__attribute__((noinline)) void* untyped(int* values) {
  int* found = find(values);
  return found;
}
static int* typed(int* values) {
  static long left = DEPTH;
  return left-- ? untyped(values) : values;
}

int main(void) {
  static int one = 1;
  step = through_pointer;
  find = typed;
  printf("%d %d %ld %d\n", step(&one, DEPTH), even(&one, DEPTH), counting(&one, DEPTH) - DEPTH, *find(&one));
}
