/* Assertions about what the runtime knows. `main` returns done(). */
#pragma once
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <typeart.h>

#define NOINLINE __attribute__((noinline))

/* Shared by the parts of a program that is built from one file several times. */
__attribute__((weak)) int checks_made, checks_failed;
/* A count that the optimiser cannot see. */
static volatile size_t ten = 10;

static inline void check(bool holds, int line, const char* what) {
  __atomic_add_fetch(&checks_made, 1, __ATOMIC_RELAXED);
  if (!holds) {
    __atomic_add_fetch(&checks_failed, 1, __ATOMIC_RELAXED);
    printf("line %d: %s\n", line, what);
  }
}

/* The answer as "3 x double", "3 bytes", "unknown" or "misaligned". */
static inline void check_answer(uintptr_t address, const char* expected, const char* or_else, int line) {
  typeart_type_info info;
  char answer[256], message[600];
  const typeart_status status = typeart_get_type((const void*)address, &info);
  /* The second answer may be a remembered one. */
  typeart_type_info again;
  if (status == TYPEART_OK && typeart_get_type((const void*)address, &again) == TYPEART_OK) {
    const typeart_base_type_info a = info.base_type_info, b = again.base_type_info;
    check(info.address == again.address && info.type_id == again.type_id && info.count == again.count &&
              a.address == b.address && a.type_id == b.type_id && a.count == b.count,
          line, "the second answer differs");
  }
  if (status != TYPEART_OK)
    snprintf(answer, sizeof answer, "%s", status == TYPEART_BAD_ALIGNMENT ? "misaligned" : "unknown");
  else if (info.type_id == TYPEART_UNKNOWN_TYPE)
    snprintf(answer, sizeof answer, "%zu bytes", info.count);
  else
    snprintf(answer, sizeof answer, "%zu x %s", info.count, typeart_get_type_name(info.type_id));
  snprintf(message, sizeof message, "expected %s, got %s", expected, answer);
  check(strcmp(answer, expected) == 0 || strcmp(answer, or_else) == 0, line, message);
}

#define CHECK(...) check((__VA_ARGS__), __LINE__, #__VA_ARGS__)
#define HOLDS(address, answer) check_answer((uintptr_t)(address), answer, "", __LINE__)
#define HOLDS_OR_UNKNOWN(address, answer) check_answer((uintptr_t)(address), answer, "unknown", __LINE__)

static inline int done(void) {
  const bool passed = checks_made != 0 && checks_failed == 0;
  printf(passed ? "%d checks passed\n" : "%d checks made\n", checks_made);
  fflush(stdout);
  return !passed;
}
