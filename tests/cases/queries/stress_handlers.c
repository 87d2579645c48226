// Handlers that fork or exit, when their signal arrives during a fork.
// run: timeout 60 ./test
// passes: 1
#define _GNU_SOURCE
#include "check.h"
#include <signal.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static void spawn(int signal) {
  if (fork() == 0) _exit(0);
}

static void leave(int signal) { exit(0); }

// The timer's signal is most likely to arrive in the system call.
static void fork_until(void (*handler)(int)) {
  alarm(20);
  signal(SIGCHLD, SIG_IGN);
  signal(SIGPROF, handler);
  timer_t timer;
  timer_create(CLOCK_MONOTONIC, &(struct sigevent){.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGPROF}, &timer);
  for (int i = 0; i < 50; i++) {
    timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 10000 + 2000 * i}, NULL);
    spawn(0);
  }
  _exit(0);
}

int main(void) {
  for (int round = 0; round < 10; round++) {
    if (fork() == 0) fork_until(round % 2 ? spawn : leave);
    int status;
    CHECK(wait(&status) > 0 && status == 0);
  }

  // Both sides keep the mask.
  sigset_t mask;
  sigemptyset(&mask);
  sigaddset(&mask, SIGUSR1);
  sigprocmask(SIG_SETMASK, &mask, NULL);
  const pid_t child = fork();
  sigprocmask(SIG_SETMASK, NULL, &mask);
  CHECK(sigismember(&mask, SIGUSR1) && !sigismember(&mask, SIGUSR2));
  if (child == 0) _exit(checks_failed);
  int status;
  CHECK(wait(&status) > 0 && status == 0);
  return done();
}
