#include "check.h"

void holds(const void* address, const char* answer, int line) { check_answer((uintptr_t)address, answer, "", line); }
int finish(void) { return done(); }
