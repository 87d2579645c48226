// Rank 0 halts before each store to its ledger, where a kill would leave the file, and has the ledgers compared. No
// state gives a false finding or counts as damage, and none loses the finding that was there before.
// on: mpich -O2
// files: ../mpi/common
// run: TYPEART_REPORT=correct/ ranks ./test; exits 1 grep -e 'error:' -e 'warning:' -e damaged said; grep -c '^0 errors' said | diff halts -
// reports: none
// run: rm said; TYPEART_REPORT=faulty/ ranks ./test faulty; exits 1 grep damaged said; grep -c '^1 error and 0' said | diff halts -
// reports: none
// run: (($(cat halts) > 100))
// reports: none
#define _GNU_SOURCE
#include "common.h"
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

enum { SINGLE_STEP = 0x100 };

static char out[64], in[64], other_state[64], command[99];
static char *ledger, *ledger_end;
static int other, halts;

static int other_is_stopped(void) {
  char state = 0;
  FILE* file = fopen(other_state, "r");
  if (!file || fscanf(file, "%*d (%*[^)]) %c", &state) != 1) abort();
  fclose(file);
  return state == 'T';
}

/* The signal comes from a store of the runtime's, which has not interrupted the C library. */
static void before_store(int number, siginfo_t* info, void* context) {
  if ((char*)info->si_addr < ledger || (char*)info->si_addr >= ledger_end) abort();
  for (kill(other, SIGSTOP); !other_is_stopped();) usleep(100);
  if (system(command) == -1) abort();
  kill(other, SIGCONT);
  halts++;
  mprotect(ledger, ledger_end - ledger, PROT_READ | PROT_WRITE);
  ((ucontext_t*)context)->uc_mcontext.gregs[REG_EFL] |= SINGLE_STEP;
}

static void after_store(int number, siginfo_t* info, void* context) {
  mprotect(ledger, ledger_end - ledger, PROT_READ);
  ((ucontext_t*)context)->uc_mcontext.gregs[REG_EFL] &= ~SINGLE_STEP;
}

static void watch_ledger(void) {
  char line[999];
  FILE* maps = fopen("/proc/self/maps", "r");
  while (fgets(line, sizeof line, maps))
    if (strstr(line, ".ledger")) sscanf(line, "%p-%p", &ledger, &ledger_end);
  sprintf(other_state, "/proc/%d/stat", other);
  sprintf(command, "typeart report %s >>said 2>&1", faulty ? "faulty" : "correct");
  sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = before_store, .sa_flags = SA_SIGINFO}, NULL);
  sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = after_store, .sa_flags = SA_SIGINFO}, NULL);
  if (mprotect(ledger, ledger_end - ledger, PROT_READ)) abort();
}

/* The types take turns, so a call that is half counted would meet one of the other type. */
static void exchange(MPI_Datatype type, int count) {
  MPI_Request requests[2];
  MPI_Irecv(in, count, type, MPI_ANY_SOURCE, 0, WORLD, &requests[0]);
  MPI_Isend(out, count, type, 1 - rank, 0, WORLD, &requests[1]);
  MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
  MPI_Allreduce(out, in, count, type, MPI_SUM, WORLD);
}

int main(int argc, char** argv) {
  start(argc);
  other = getpid();
  MPI_Bcast(&other, 1, MPI_INT, 1, WORLD);
  MPI_Sendrecv(out, 1, MPI_INT, 1 - rank, 1, in, 1, rank ? OR(MPI_FLOAT, MPI_INT) : MPI_INT, 1 - rank, 1, WORLD, IGNORE);
  exchange(MPI_INT, 1);
  if (rank == 0) watch_ledger();
  exchange(MPI_DOUBLE, 2);
  exchange(MPI_INT, 3);
  if (rank == 0) {
    mprotect(ledger, ledger_end - ledger, PROT_READ | PROT_WRITE);
    fprintf(fopen("halts", "w"), "%d\n", halts);
  }
  return MPI_Finalize();
}
