// The runtime needs little static TLS, so an instrumented extension loads where other libraries have used most of it.
// on: host -O2
// build: $TYPEART -DEXTENSION -shared -fPIC $SOURCE -o extension.so
// build: $PLAIN -DFILLER -shared -fPIC $SOURCE -o filler.so; for n in $(seq 200); do cp filler.so filler$n.so; done
// build: $PLAIN $SOURCE -o test
// run: ./test $(($(./test 200 count) - 2))
// passes: 1
// run: test $(($(readelf -lW $(ldd extension.so | awk '/typeartRuntime/ {print $3}') | awk '$1 == "TLS" {print $6}'))) -le 128
// reports: none
#if defined FILLER
__attribute__((tls_model("initial-exec"))) __thread long filling[8];
long* fill(void) { return filling; }
#elif defined EXTENSION
#include "check.h"
#include <pthread.h>
NOINLINE void* xmalloc(size_t bytes) { return malloc(bytes); }
static void* work(void* unused) {
  HOLDS((double*)xmalloc(ten * 8), "10 x double");
  return NULL;
}
int run(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, work, NULL);
  pthread_join(thread, NULL);
  work(NULL);
  return done();
}
#else
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
// Opens up to so many libraries with 64 bytes each. Then it prints how many fitted, or runs the extension.
int main(int argc, char** argv) {
  int opened = 0;
  for (char name[32]; opened < atoi(argv[1]); opened++) {
    snprintf(name, sizeof name, "./filler%d.so", opened + 1);
    if (!dlopen(name, RTLD_NOW)) break;
  }
  if (argc > 2) return printf("%d\n", opened), opened == atoi(argv[1]);
  void* extension = dlopen("./extension.so", RTLD_NOW);
  if (!extension) return puts(dlerror()), 1;
  return ((int (*)(void))dlsym(extension, "run"))();
}
#endif
