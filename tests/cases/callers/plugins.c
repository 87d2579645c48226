// A library that is loaded where another one was gets its own frames, also once its name leads nowhere.
// files: parts/stacks.sh parts/wrapper.c parts/copy.c
// build: $PLAIN -fPIC -c copy.c; $TYPEART -g $SOURCE -o test; $TYPEART -shared -fPIC wrapper.c copy.o -o libwrapper.so
// build: for pair in first:40 other:400; do $TYPEART -g -shared -fPIC -DNAME=${pair%:*} -DROOM=${pair#*:} $SOURCE $PWD/libwrapper.so -o ${pair%:*}.so; done
// run: ./test
// reports: none
// run: bash stacks.sh 66 ./test faulty
// stdout: [copy] < first [save] < run [first] < main [run]
// stdout: [copy] < other [save] < run [other] < main [run]
#ifdef NAME
void save(const void* from, unsigned long bytes);
__attribute__((noinline)) static int NAME(int extra) {
  char text[ROOM] = {0};
  save(text, sizeof text + extra); // @save
  return text[extra];
}
int run(int extra) {
#if ROOM < 100
  return 1 + first(extra); // @first
#else
  return 2 + other(extra); // @other
#endif
}
#else
#include <dlfcn.h>
#include <fcntl.h>
#include <unistd.h>
int main(int argc, char** argv) {
  int home = open(".", O_RDONLY);
  for (const char** name = (const char*[]){"./first.so", "./other.so", 0}; *name; name++) {
    void* library = dlopen(*name, RTLD_NOW);
    if (!library || chdir("/"))
      return 1;
    ((int (*)(int))dlsym(library, "run"))(argc - 1); // @run
    if (dlclose(library) || fchdir(home))
      return 1;
  }
}
#endif
