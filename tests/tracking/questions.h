/* What kernels ask in every language. Each line with KNOWS, UNKNOWN or EXPECT sets one of its two `marks` when it
   runs: the second if the answer is wrong. An assertion's line says what it is reported as; only "faulty" runs those.
   The includer defines the address spaces, FUNCTION, THREAD and BARRIER. A group has four threads. */
#include "shapes.h"
#include <typeart_device.h>

#define ID TYPEART_DEVICE_ID_OF
#define ASSERT TYPEART_DEVICE_ASSERT
#define EXPECT(condition) (marks[2 * (LINE_BASE + __LINE__) + !(condition)] = 1)
#define KNOWS(pointer, id, count, space) EXPECT(is(typeart_device_query(pointer), id, count, TYPEART_SPACE_##space))
#define UNKNOWN(pointer) EXPECT(is(typeart_device_query(pointer), TYPEART_UNKNOWN_TYPE, 0, TYPEART_SPACE_GENERIC))
#define FAULTY if (faulty)
#define LINE_BASE 0

FUNCTION bool is(typeart_device_info info, int id, unsigned long count, int space) {
  return info.type_id == id && info.count == count && info.space == space;
}

FUNCTION __attribute__((noinline)) void callee(GLOBAL char* marks, PRIVATE void* outer, int level) {
  short own[5] = {0};
  KNOWS(own + 1, TYPEART_INT_16, 4, PRIVATE);
  KNOWS(outer, TYPEART_FLOAT_32, 8 - level, PRIVATE);
}

FUNCTION void in_private(GLOBAL char* marks, int faulty) {
  float reals[8] = {0};
  particle some[2] = {{0}};
  for (int round = 0; round < 70; round++)
    callee(marks, reals + THREAD, THREAD);
  KNOWS(some + 1, ID(particle), 1, PRIVATE);
  KNOWS(&some[1].position[1], TYPEART_FLOAT_32, 2, PRIVATE);
  KNOWS((PRIVATE char*)reals + 1, TYPEART_UNKNOWN_TYPE, 31, PRIVATE);
  KNOWS((PRIVATE char*)&some[1].flag + 1, TYPEART_UNKNOWN_TYPE, 7, PRIVATE);
  { int first[3] = {0}; KNOWS(first, TYPEART_INT_32, 3, PRIVATE); }
  { unsigned second[3] = {0}; KNOWS(second, TYPEART_UINT_32, 3, PRIVATE); }
  EXPECT(ASSERT(reals, 4, pair) && ASSERT(reals, 2, float[4]) && ASSERT(reals, 32, char) && ASSERT(some, 1, unsigned));
  FAULTY EXPECT(!ASSERT(reals, 1, int));                 // expect: type-mismatch
  FAULTY EXPECT(!ASSERT(some[0].position, 4, float));    // expect: type-mismatch
  FAULTY ASSERT(reals, THREAD == 2 ? 9 : 8, float);      // expect: buffer-overflow
}

FUNCTION void in_variables(GLOBAL char* marks, int faulty, SHARED void* tile, CONSTANT void* table) {
  long kept[2] = {0};
  BARRIER;
  KNOWS(kept + 1, TYPEART_INT_64, 1, PRIVATE);
  KNOWS((SHARED double*)tile + THREAD, TYPEART_FLOAT_64, 16 - THREAD, SHARED);
  KNOWS((CONSTANT int*)table + 1, TYPEART_INT_32, 5, CONSTANT);
  EXPECT(ASSERT(tile, 16, double) && ASSERT(table, 6, int));
  FAULTY ASSERT(tile, 16, float);  // expect: type-mismatch
  FAULTY ASSERT(table, 7, int);    // expect: buffer-overflow
}

/* The host passes `count` floats, 3 particles, 4 of a struct that only it has, and 40 bytes. */
FUNCTION void in_buffers(GLOBAL char* marks, int faulty, GLOBAL void* reals, int count, GLOBAL particle* particles,
                         GLOBAL void* foreign, GLOBAL void* bytes) {
  KNOWS((GLOBAL float*)reals + THREAD, TYPEART_FLOAT_32, count - THREAD, GLOBAL);
  KNOWS(particles + 1, ID(particle), 2, GLOBAL);
  KNOWS(&particles[2].mass, TYPEART_FLOAT_64, 1, GLOBAL);
  KNOWS((GLOBAL char*)foreign + 8 * 3 + 4, TYPEART_FLOAT_32, 1, GLOBAL);
  KNOWS(bytes, TYPEART_UNKNOWN_TYPE, 40, GLOBAL);
  UNKNOWN((GLOBAL char*)0);
  EXPECT(ASSERT(reals, count, float) && ASSERT(particles, 3, particle) && ASSERT(bytes, 5, double));
  FAULTY ASSERT(reals, count + 1, float);  // expect: buffer-overflow
  FAULTY ASSERT(particles, 2, pair);       // expect: type-mismatch
  FAULTY ASSERT(foreign, 2, int);          // expect: type-mismatch
  FAULTY ASSERT(bytes, 6, double);         // expect: buffer-overflow
}

/* More variables than a table holds. */
#define FOUR(name) int name##0 = 0, name##1 = 0, name##2 = 0, name##3 = 0; all = &name##0, all = &name##1, all = &name##2, all = &name##3;
#define SIXTEEN(name) FOUR(name##0) FOUR(name##1) FOUR(name##2) FOUR(name##3)

FUNCTION void in_full_table(GLOBAL char* marks) {
  PRIVATE int* volatile all;
  SIXTEEN(a) SIXTEEN(b) SIXTEEN(c) SIXTEEN(d)
  float last[2] = {0};
  KNOWS(&a00, TYPEART_INT_32, 1, PRIVATE);
  UNKNOWN(last);
  EXPECT(ASSERT(last, 9, double));
}

#undef LINE_BASE
#define LINE_BASE 100
