// A finding that its file has no room for is printed. The program goes on, and the file stays whole for later findings.
// files: parts/store.api parts/store.c
// build: $PLAIN -c store.c; $TYPEART --typeart-api=store.api $SOURCE store.o -o test
// run: ./test
// reports: none
// run: exits 66 typeart run --reports kept -- ./test faulty 2>&1 | grep -o -e 'reads [0-9]' -e 'cannot write the report file' -e '^typeart: 2 errors'
// stdout: cannot write the report file
// stdout: reads 6
// stdout: reads 5
// stdout: reads 7
// stdout: typeart: 2 errors
#include <glob.h>
#include <stddef.h>
#include <sys/resource.h>
#include <sys/stat.h>

void store(const double* data, int count);

static void leave_room(long bytes) {
  glob_t files;
  struct stat file = {0};
  struct rlimit limit;
  if (glob("kept/*/*.jsonl", 0, NULL, &files) == 0) stat(files.gl_pathv[0], &file);
  getrlimit(RLIMIT_FSIZE, &limit);
  limit.rlim_cur = file.st_size + bytes;
  setrlimit(RLIMIT_FSIZE, &limit);
}

int main(int argc, char** argv) {
  const int faulty = argc > 1;
  double field[4] = {0};
  store(field, 4 + faulty);
  leave_room(50);
  store(field, 4 + 2 * faulty);
  leave_room(50000);
  store(field, 4 + 3 * faulty);
}
