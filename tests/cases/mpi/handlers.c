// A signal handler frees, forks or exits while its thread is inside a check.
// on: mpich
// run: timeout 100 ./test free
// reports: none
// run: timeout 100 ./test fork
// reports: none
// run: for round in {1..12}; do timeout 20 ./test exit; done
// reports: none
// run: for round in {1..12}; do exits 66 timeout 20 ./test exit faulty; done
// status: 0
// reports: marked
#include <mpi.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SIGNALS = 100 };

static volatile sig_atomic_t handled;
static int* blocks[SIGNALS];

/* The loop below never calls malloc. The blocks are watched for their idle requests. */
static void frees(int number) {
  if (handled < SIGNALS) free(blocks[handled++]);
}

static void forks(int number) {
  int status = 1;
  pid_t child = fork();
  if (child == 0) _exit(0);
  if (waitpid(child, &status, 0) != child || status != 0) abort();
  handled++;
}

static void exits(int number) { exit(0); }

static void free_blocks(void) {
  while (handled < SIGNALS) frees(0);
}

int main(int argc, char** argv) {
  void (*handler)(int) = !strcmp(argv[1], "free") ? frees : !strcmp(argv[1], "fork") ? forks : exits;
  MPI_Init(0, 0);
  float value = 0;
  for (int i = 0; i < 2; i++) MPI_Bcast(&value, 1, argc > 2 ? MPI_INT : MPI_FLOAT, 0, MPI_COMM_SELF); // expect: type-mismatch
  static MPI_Request idle[SIGNALS], none[SIGNALS];
  for (int i = 0; i < SIGNALS; i++) MPI_Send_init(blocks[i] = calloc(1, sizeof(int)), 1, MPI_INT, 0, 0, MPI_COMM_SELF, idle + i);
  atexit(free_blocks);

  /* MPI does next to nothing for these requests, so most signals arrive in the checks. */
  for (int i = 0; i < SIGNALS; i++) none[i] = MPI_REQUEST_NULL;
  signal(SIGPROF, handler);
  setitimer(ITIMER_PROF, &(struct itimerval){{0, 1000}, {0, 1000}}, NULL);
  for (int done; handled < SIGNALS;) {
    MPI_Testall(2, none, &done, MPI_STATUSES_IGNORE);
    MPI_Waitall(SIGNALS / 4, none, MPI_STATUSES_IGNORE);
  }
  signal(SIGPROF, SIG_IGN);
  for (int i = 0; i < SIGNALS; i++) MPI_Request_free(idle + i);
  return MPI_Finalize();
}
