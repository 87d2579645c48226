/* Marsaglia's xorshift, so that every build does the same work. */
#pragma once
#include <stdint.h>

static inline uint64_t next_random(uint64_t* state) {
  *state ^= *state << 13;
  *state ^= *state >> 7;
  return *state ^= *state << 17;
}

static inline long below(uint64_t draw, long limit) { return (long)((draw >> 32) % (uint64_t)limit); }
