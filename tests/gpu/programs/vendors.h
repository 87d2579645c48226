/* What the stand-ins for the vendors' runtimes share. */
static _Thread_local int last_error;

static int take_error(void) {
  int error = last_error;
  last_error = 0;
  return error;
}

#define BOTH(name, parameters, result) int cuda##name parameters { return result; } int hip##name parameters { return result; }
