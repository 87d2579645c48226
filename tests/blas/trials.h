/* The table that the test writes from a library's header. */
#include <stddef.h>

enum type { FLAG, LETTER, INTEGER, FLOAT, DOUBLE, FLOAT_COMPLEX, DOUBLE_COMPLEX, CALLBACK };
enum { MOST_PARAMETERS = 32 };

struct routine {
  const char* name;
  /* Takes the address of each argument, or the argument itself where that is a pointer. */
  void (*call)(void** arguments);
  int trials;
  struct parameter {
    const char* name;
    enum type type;
    int is_pointer, is_const;
  } parameters[MOST_PARAMETERS];
};

extern const struct routine routines[];
