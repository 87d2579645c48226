// A repeat makes no system call, whether it is reported or suppressed. The first report needs little stack.
// files: parts/stacks.sh parts/wrapper.c parts/copy.c
// build: $PLAIN -c copy.c; $TYPEART -g $SOURCE wrapper.c copy.o -o test
// run: ./test
// reports: none
// run: TYPEART_REPORT=out/ bash stacks.sh 66 ./test faulty; exits 1 typeart report out | grep -o '([0-9]* times'
// stdout: [copy] < repeat [save]
// stdout: (1000 times
// run: echo '* @stack:repeat' >quiet; TYPEART_SUPPRESSIONS=quiet ./test faulty
// reports: none
#include <limits.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>
void save(const void* from, unsigned long bytes);
static volatile int turns = 1000, extra, is_done;

// Any further system call of this thread ends the process.
static void forbid_system_calls(void) {
  struct sock_filter kill = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRAP);
  struct sock_fprog filter = {1, &kill};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter))
    abort();
}

static void* repeat(void* unused) {
  static double field[4];
#pragma nounroll
  for (volatile int turn = 0; turn < turns; turn++) {
    save(field, sizeof field + extra); // @save
    if (turn == 0)
      forbid_system_calls();
  }
  for (is_done = 1; is_done;) {
  }
  return 0;
}

int main(int argc, char** argv) {
  extra = argc - 1;
  pthread_t thread;
  pthread_attr_t small;
  pthread_attr_init(&small);
  if (pthread_attr_setstacksize(&small, PTHREAD_STACK_MIN) || pthread_create(&thread, &small, repeat, 0))
    return 1;
  while (!is_done)
    usleep(1000);
}
