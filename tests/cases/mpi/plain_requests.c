// Plain code completes, polls, flushes and moves requests. The program's own mistakes are still found afterwards.
// on: openmpi mpich
// on: abi -O2
// build: mpicc.$MPI -DPLAIN -fPIC -shared $SOURCE -o libplain.so
// build: mpicc.$MPI -DPLAIN -c $SOURCE -o plain.o
// build: typeart-mpicc $FLAGS $SOURCE -L. -lplain -Wl,-rpath,$PWD -o test
// build: typeart-mpicc $FLAGS $SOURCE plain.o -Wl,-z,now -o joined
// run: ranks ./test
// reports: none
// run: ranks ./joined
// reports: none
// run: ranks ./test faulty
// reports: marked
// run: ranks ./joined faulty
// reports: marked
#include <mpi.h>
#include <stdlib.h>

#define SELF MPI_COMM_SELF
#define IGNORE MPI_STATUS_IGNORE

void wait_and_shift(MPI_Request* pair);
void swap(MPI_Request* pair);
void poll_status(MPI_Request request);
void test_a_copy(MPI_Request request);
void flush(MPI_Win window);

#ifdef PLAIN
void wait_and_shift(MPI_Request* pair) {
  static int (*volatile finish)(MPI_Request*, MPI_Status*) = MPI_Wait;
  finish(pair, IGNORE);
  pair[0] = pair[1];
}

void swap(MPI_Request* pair) {
  MPI_Request first = pair[0];
  pair[0] = pair[1], pair[1] = first;
}

void poll_status(MPI_Request request) {
  for (int done = 0; !done;) MPI_Request_get_status(request, &done, IGNORE);
}

void test_a_copy(MPI_Request request) {
  for (int done = 0; !done;) MPI_Test(&request, &done, IGNORE);
}

void flush(MPI_Win window) { MPI_Win_flush_local_all(window); }
#else
/* A short standard send is complete at once, and then shares its handle with others. */
static int* sent(int is_synchronous, MPI_Request* request) {
  int *block = calloc(1, sizeof(int)), copy;
  if (is_synchronous) MPI_Issend(block, 1, MPI_INT, 0, 0, SELF, request);
  else MPI_Isend(block, 1, MPI_INT, 0, 0, SELF, request);
  MPI_Recv(&copy, 1, MPI_INT, 0, 0, SELF, IGNORE);
  return block;
}

static void out_of_sight(int is_synchronous) {
  MPI_Request pair[2];
  int *first = sent(is_synchronous, pair), *second = sent(is_synchronous, pair + 1);
  wait_and_shift(pair);
  free(first);
  MPI_Wait(pair, IGNORE);
  free(second);

  first = sent(is_synchronous, pair), second = sent(is_synchronous, pair + 1);
  swap(pair);
  MPI_Wait(pair, IGNORE);
  free(second);
  MPI_Wait(pair + 1, IGNORE);
  free(first);

  first = sent(is_synchronous, pair);
  poll_status(pair[0]);
  free(first);
  MPI_Wait(pair, IGNORE);
}

static void persistent(void) {
  int *block = calloc(1, sizeof(int)), copy;
  MPI_Request request;
  MPI_Send_init(block, 1, MPI_INT, 0, 0, SELF, &request);
  MPI_Start(&request);
  MPI_Recv(&copy, 1, MPI_INT, 0, 0, SELF, IGNORE);
  test_a_copy(request);
  free(block);
  MPI_Wait(&request, IGNORE);
  MPI_Request_free(&request);
}

static void one_sided(void) {
  int *block = calloc(1, sizeof(int)), *exposed, rank;
  MPI_Win window;
  MPI_Request request;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Win_allocate(sizeof(int), 1, MPI_INFO_NULL, MPI_COMM_WORLD, &exposed, &window);
  MPI_Win_lock_all(0, window);
  MPI_Rput(block, 1, MPI_INT, 1 - rank, 0, 1, MPI_INT, window, &request);
  flush(window);
  free(block);
  MPI_Wait(&request, IGNORE);
  MPI_Win_unlock_all(window);
  MPI_Win_free(&window);
}

/* The requests move as their array grows. */
static void many(int faulty) {
  enum { COUNT = 1000 };
  MPI_Request* requests = NULL;
  int* blocks[COUNT];
  for (int i = 0; i < COUNT; i++) {
    requests = realloc(requests, (i + 1) * sizeof *requests);
    blocks[i] = sent(1, requests + i);
  }
  swap(requests + COUNT - 2);
  MPI_Waitall(COUNT - faulty, requests, MPI_STATUSES_IGNORE);
  for (int i = 0; i < COUNT - 2; i++) free(blocks[i]);
  free(blocks[COUNT - 1]);
  free(blocks[COUNT - 2]); // expect: buffer-in-use "MPI_Issend"
  MPI_Wait(requests + COUNT - 1, IGNORE);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  out_of_sight(0);
  out_of_sight(1);
  persistent();
  one_sided();
  many(argc > 1);
  return MPI_Finalize();
}
#endif
