// Types that hold one another hundreds deep, asked about on a small stack.
// Each level of `twice` holds the one below twice, and each of `forked` holds two that differ.
// build: seq 250 | awk '{ print "LEVEL(" $1 ", " $1 - 1 ")" }' >levels.h
// build: seq 3000 | awk '{ print "struct tower" $1 " { struct tower" $1 - 1 " inner; int more; };" }' >tower.h
// build: $TYPEART $SOURCE -o test
// run: timeout 60 ./test
// passes: 1
// run: for format in "" --json --yaml; do timeout 60 typeart inspect $format test | grep -c twice250; done
// stdout-matches: ^(\d+\n){3}$
#include <pthread.h>

#include "check.h"

union twice0 {
  int pair[2];
};
union forked0 {
  int pair[2];
};
union other0 {
  int pair[2];
};
struct tower0 {
  int first;
};
#define LEVEL(n, below)                                                                                                \
  union twice##n {                                                                                                     \
    union twice##below a, b;                                                                                           \
  };                                                                                                                   \
  union forked##n {                                                                                                    \
    union forked##below a;                                                                                             \
    union other##below b;                                                                                              \
  };                                                                                                                   \
  union other##n {                                                                                                     \
    union other##below a;                                                                                              \
    union forked##below b;                                                                                             \
  };
#include "levels.h"
#include "tower.h"

struct unrelated {
  long value;
};

static NOINLINE void* construct(size_t size) {
  struct unrelated* made = malloc(sizeof *made);
  made->value = (long)size;
  return made;
}

static void* ask(void* unused) {
  union twice250* twice = malloc(ten * sizeof *twice);
  HOLDS(twice + 1, "9 x twice250");
  HOLDS((char*)twice + 4, "1 x int");
  HOLDS((char*)twice + 5, "misaligned");

  union forked8* few = malloc(ten * sizeof *few);
  union forked250* many = malloc(ten * sizeof *many);
  HOLDS((char*)few + 4, "1 x int");
  HOLDS((char*)many + 4, "4 bytes");

  struct tower250* low = malloc(ten * sizeof *low);
  struct tower3000* high = malloc(ten * sizeof *high);
  HOLDS((int*)low + 1, "1 x int");
  HOLDS((int*)high + 3000, "1 x int");
  HOLDS(high + 1, "9 x tower3000");

  union twice250* converted = construct(sizeof *converted);
  HOLDS(converted, "1 x unrelated");
  union forked250* undecided = construct(sizeof *undecided);
  HOLDS(undecided, "1 x forked250");
  return unused;
}

int main(void) {
  pthread_t thread;
  pthread_attr_t small;
  pthread_attr_init(&small);
  CHECK(pthread_attr_setstacksize(&small, 32 << 10) == 0);
  CHECK(pthread_create(&thread, &small, ask, NULL) == 0 && pthread_join(thread, NULL) == 0);
  return done();
}
