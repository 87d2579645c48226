// Forks while another thread loads and unloads a library, and so holds the runtime's lock on units.
// build: $TYPEART -DLIBRARY -shared -fPIC $SOURCE -o libloaded.so; $TYPEART $SOURCE -o test
// run: timeout 100 ./test
// passes: 1
#ifdef LIBRARY
#define MANY(what, name) what(name##0) what(name##1) what(name##2) what(name##3) what(name##4) what(name##5)
#define VARIABLE(name) struct name { int id; double values[3]; } name;
#define SOME(name) VARIABLE(name##a) VARIABLE(name##b) VARIABLE(name##c) VARIABLE(name##d) VARIABLE(name##e)
MANY(SOME, first) MANY(SOME, second) MANY(SOME, third) MANY(SOME, fourth) MANY(SOME, fifth) MANY(SOME, sixth)
#else
#include "check.h"
#include <dlfcn.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

static _Atomic bool stop;

static void* load(void* unused) {
  while (!stop) dlclose(dlopen("./libloaded.so", RTLD_NOW));
  return NULL;
}

int main(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, load, NULL);
  for (int child = 0; child < 200 && !checks_failed; child++) {
    if (fork() == 0) {
      alarm(30);
      HOLDS(malloc(ten * sizeof(float)), "10 x float");
      // This takes every lock.
      if (fork() == 0) _exit(0);
      _exit(checks_failed);
    }
    int status;
    CHECK(wait(&status) > 0 && status == 0);
  }
  stop = true;
  pthread_join(thread, NULL);
  return done();
}
#endif
