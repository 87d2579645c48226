/* Finds how much of each array the reference library touches: arrays end at a guard page, and grow until the call no
   longer faults. Then it repeats the call with each array tracked at that length, and at one less. The caller's name
   says which, and the program prints how often it has tried one less. With the name of a routine, it also shows each
   trial. */
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <typeart.h>

#include "arguments.h"

enum { GUARD = 1 << 16, SLOT = 2 * GUARD };
static char* memory;
static char* faulted;
static sigjmp_buf escape;
static int is_refused, is_array[MOST_PARAMETERS];

void xerbla_(void) { is_refused = 1; }
void cblas_xerbla(void) { is_refused = 1; }
void LAPACKE_xerbla(void) { is_refused = 1; }
static int select_all(void) { return 1; }

static void on_fault(int signal, siginfo_t* info, void* context) {
  faulted = info->si_addr;
  siglongjmp(escape, 1);
}

/* A finding is counted for each caller. */
#define CALLER(name)                                                                                                   \
  static void name(void** arguments) { routine->call(arguments); }
#define CALLERS(at) CALLER(exact_##at) CALLER(short_##at)
#define BOTH(at) {exact_##at, short_##at},
#define EACH(F)                                                                                                        \
  F(0)                                                                                                                 \
  F(1) F(2) F(3) F(4) F(5) F(6) F(7) F(8) F(9) F(10) F(11) F(12) F(13) F(14) F(15) F(16) F(17) F(18) F(19) F(20) F(21) \
      F(22) F(23) F(24)
EACH(CALLERS) CALLER(untracked) CALLER(refused) static void (*const callers[][2])(void**) = {EACH(BOTH)};

static size_t size_of(int at) { return sizes[routine->parameters[at].type]; }
static char* guard_of(int at) { return memory + at * SLOT + GUARD; }

/* Returns whether the call has ended with no fault. */
static int call(void (*caller)(void**), const int* lengths) {
  static const int ids[] = {TYPEART_INT_32,   TYPEART_CHAR_8,     TYPEART_INT_32,     TYPEART_FLOAT_32,
                            TYPEART_FLOAT_64, TYPEART_COMPLEX_64, TYPEART_COMPLEX_128};
  void* arguments[MOST_PARAMETERS];
  for (int at = 0; at < count; at++) {
    const enum type type = routine->parameters[at].type;
    const int length = is_array[at] ? lengths[at] : 1, reached = length + (caller != untracked);
    arguments[at] = caller == untracked ? guard_of(at) - length * size_of(at) : guard_of(at) - GUARD / 2;
    memcpy(arguments[at], contents[at], (reached < LEAD * LEAD ? reached : LEAD * LEAD) * size_of(at));
    if (type == CALLBACK)
      *(int (**)(void))arguments[at] = select_all;
    else if (caller == untracked)
      continue;
    else if (!length)
      arguments[at] = 0;
    else if (typeart_register_range(arguments[at], ids[type], length) != TYPEART_OK)
      abort();
  }
  faulted = 0;
  if (!sigsetjmp(escape, 0))
    caller(arguments);
  for (int at = 0; at < count && caller != untracked; at++)
    typeart_release_range(arguments[at]);
  return !faulted;
}

/* How long the call says that a work array is, or 0. */
static int stated(int at) {
  char name[32];
  snprintf(name, sizeof name, "l%s", routine->parameters[at].name);
  const int length = is(at, "*work") ? value_of(name, 0) : 0;
  return length && value_of("lwork", 0) == -1 ? 1 : length;
}

static int measure(int* lengths) {
  for (int at = 0; at < count; at++)
    lengths[at] = stated(at);
  for (is_refused = 0; !call(untracked, lengths);) {
    const size_t at = (size_t)(faulted - memory) / SLOT;
    if (at >= count || faulted < guard_of(at) || !is_array[at])
      return 0;
    lengths[at] += (faulted - guard_of(at)) / size_of(at) + 1;
    if (lengths[at] > ROOM)
      return 0;
  }
  return 1;
}

static void show(const int* lengths) {
  for (int at = 0; at < count; at++) {
    const struct parameter* it = &routine->parameters[at];
    if (is_array[at])
      fprintf(stderr, "%s[%d] ", it->name, lengths[at]);
    if (!is_array[at] || is(at, "alpha beta"))
      fprintf(stderr, it->type == LETTER ? "%s=%c " : "%s=%d ", it->name, values[at]);
  }
  fprintf(stderr, "%s\n", is_refused ? "refused" : "");
}

static void try_routine(int is_blas, int is_shown) {
  int shortened[MOST_PARAMETERS] = {0}, touched[MOST_PARAMETERS], lengths[MOST_PARAMETERS];
  for (count = 0; routine->parameters[count].name; count++)
    is_array[count] = routine->parameters[count].is_pointer && !is_setting(count);
  for (int trial = 0; trial < routine->trials; trial++) {
    const int is_spoiled = draw(is_blas);
    if (!measure(touched) || (is_spoiled && !is_refused))
      continue;
    if (is_shown)
      show(touched);
    for (int at = 0; at < count; at++)
      lengths[at] = is_refused ? 1 : ROOM;
    if (is_refused) {
      call(refused, lengths);
      continue;
    }
    for (int at = 0; at < count; lengths[at++] = ROOM) {
      if (!is_array[at])
        continue;
      lengths[at] = touched[at];
      call(callers[at][0], lengths);
      if (--lengths[at] < 1)
        continue;
      call(callers[at][1], lengths);
      shortened[at]++;
    }
  }
  for (int at = 0; at < count; at++)
    if (is_array[at])
      printf("%s %d %s %d\n", routine->name, at, routine->parameters[at].name, shortened[at]);
}

int main(int argc, char** argv) {
  memory = mmap(0, MOST_PARAMETERS * SLOT, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  for (int at = 0; at < MOST_PARAMETERS; at++)
    mprotect(guard_of(at) - GUARD, GUARD, PROT_READ | PROT_WRITE);
  sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_NODEFER}, 0);
  for (routine = routines; routine->name; routine++) {
    srand(routine - routines + 1);
    if (argc < 3 || !strcmp(argv[2], routine->name))
      try_routine(!strcmp(argv[1], "BLAS"), argc > 2);
  }
}
