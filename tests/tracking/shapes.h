/* What the host and the device share. */
#pragma once

typedef struct { int id; float position[3]; double mass; char flag; } particle;
typedef struct { float x, y; } pair;

enum { MARKS = 400 };

#ifndef __SPIRV__
#include <stdio.h>

typedef struct { int key; float value; } foreign;

/* Returns how many lines gave the right answer, or -1 if one did not. */
static int right_lines(const char* marks) {
  int right = 0, wrong = 0;
  for (int line = 0; line < MARKS / 2; line++) {
    right += marks[2 * line];
    if (marks[2 * line + 1])
      wrong++, fprintf(stderr, "line %d of %s is wrong\n", line % 100, line < 100 ? "questions.h" : "the kernel");
  }
  return wrong ? -1 : right;
}
#endif
