#include "calls.h"

static void receive(void) { MPI_Recv(unknown(), 1, MPI_INT, 0, 0, SELF, IGNORE); }

/* Each of these has its own variable, since what the pass can prove depends on all of its uses. */
static void never_waited_for(void) {
  int* block = NEW(int, 1);
  MPI_Request request;
  MPI_Isend(block, 1, MPI_INT, 0, 0, SELF, &request);
  receive();
  if (!faulty) MPI_Wait(&request, IGNORE);
  free(block); // expect: buffer-in-use
  if (faulty) MPI_Request_free(&request);
}

static void one_of_two(MPI_Request* requests) {
  int *first = NEW(int, 1), *second = NEW(int, 1), index;
  MPI_Issend(first, 1, MPI_INT, 0, 0, SELF, &requests[0]);
  MPI_Issend(second, 1, MPI_INT, 0, 0, SELF, &requests[1]);
  receive();
  receive();
  MPI_Waitany(2, requests, &index, IGNORE);
  free(index ? second : first);
  if (!faulty) MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
  free(index ? first : second); // expect: buffer-in-use
  MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

/* Short sends complete at once, and then all have one handle. */
static void in_a_queue(MPI_Request* queue) {
  int* blocks[4];
  for (int i = 0; i < 4; i++) MPI_Isend(blocks[i] = NEW(int, 1), 1, MPI_INT, other, 0, WORLD, &queue[i]);
  for (int i = 0; i < 4; i++) MPI_Recv(unknown(), 1, MPI_INT, other, 0, WORLD, IGNORE);
  for (int i = 0; i < 2; i++) {
    MPI_Wait(&queue[0], IGNORE);
    free(blocks[i]);
    for (int j = 0; j < 3; j++) queue[j] = queue[j + 1];
  }
  MPI_Waitall(2, queue, MPI_STATUSES_IGNORE);
}

static void persistent(void) {
  int *block = NEW(int, 1), done = 0;
  MPI_Request request;
  MPI_Send_init(block, 1, MPI_INT, 0, 0, SELF, &request);
  MPI_Start(&request);
  receive();
  while (!faulty && !done) MPI_Test(&request, &done, IGNORE);
  free(block); // expect: buffer-in-use
  MPI_Wait(&request, IGNORE);
  MPI_Request_free(&request);
}

static void freed_by_a_library(void) {
  int* block = NEW(int, 1);
  MPI_Request request;
  MPI_Isend(block, 1, MPI_INT, 0, 0, SELF, &request); // expect: buffer-in-use
  receive();
  if (!faulty) MPI_Wait(&request, IGNORE);
  plain_free(block);
  MPI_Wait(&request, IGNORE);
}

static void completed_unseen(void) {
  int *block = NEW(int, 1), done = 0;
  MPI_Request request;
  MPI_Isend(block, 1, MPI_INT, 0, 0, SELF, &request);
  receive();
  plain_wait(request);
  free(block);

  MPI_Isend(block = NEW(int, 1), 1, MPI_INT, 0, 0, SELF, &request);
  receive();
  PMPI_Wait(&request, IGNORE);
  free(block);
  plain_isend(unknown(), &request);
  receive();
  MPI_Wait(&request, IGNORE);

  MPI_Isend(block = NEW(int, 1), 1, MPI_INT, 0, 0, SELF, &request);
  receive();
  while (!done) MPI_Request_get_status(request, &done, IGNORE);
  free(block);
  MPI_Wait(&request, IGNORE);

  MPI_Isend(block = NEW(int, 1), 1, MPI_INT, 0, 0, SELF, &request);
  MPI_Request_free(&request);
  receive();
  free(block);
}

/* A tool's wrapper, which frees a buffer as soon as its request is complete. */
static void* freed_by_tool;

int MPI_Waitsome(int count, MPI_Request requests[], int* done, int indices[], MPI_Status statuses[]) {
  int result = PMPI_Waitsome(count, requests, done, indices, statuses);
  free(freed_by_tool);
  return result;
}

static void completed_by_a_tool(void) {
  MPI_Request request;
  int done, index;
  MPI_Isend(freed_by_tool = NEW(int, 1), 1, MPI_INT, 0, 0, SELF, &request);
  receive();
  MPI_Waitsome(1, &request, &done, &index, MPI_STATUSES_IGNORE);
}

/* MPI gives the first request's handle to the second, which the program then moves into the same variable. */
static void handle_reused(MPI_Request* slots) {
  int* block = NEW(int, 1);
  MPI_Issend(block, 1, MPI_INT, 0, 0, SELF, &slots[0]);
  slots[1] = slots[0];
  receive();
  MPI_Wait(&slots[1], IGNORE);
  free(block);
  MPI_Issend(unknown(), 1, MPI_INT, 0, 0, SELF, &slots[1]);
  slots[0] = slots[1];
  receive();
  MPI_Wait(&slots[0], IGNORE);

  MPI_Send_init(block = NEW(int, 1), 1, MPI_INT, 0, 0, SELF, &slots[0]);
  MPI_Start(&slots[0]);
  slots[1] = slots[0];
  receive();
  MPI_Wait(&slots[1], IGNORE);
  free(block);
  MPI_Wait(&slots[0], IGNORE);
  MPI_Request_free(&slots[0]);
}

static void only_the_receive_is_complete(MPI_Request* pair) {
  int* block = NEW(int, 1);
  MPI_Irecv(unknown(), 1, MPI_INT, 0, 0, SELF, &pair[0]);
  MPI_Isend(block, 1, MPI_INT, 0, 0, SELF, &pair[1]);
  MPI_Waitall(OR(1, 2), pair, MPI_STATUSES_IGNORE);
  free(block); // expect: buffer-in-use
  MPI_Wait(&pair[1], IGNORE);
}

static void initialised_and_compared(void) {
  int* block = NEW(int, 1);
  MPI_Request list[] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
  MPI_Issend(block, 1, MPI_INT, 0, 0, SELF, &list[1]);
  receive();
  if (!faulty) MPI_Wait(&list[1], IGNORE);
  free(block); // expect: buffer-in-use
  if (list[1] != MPI_REQUEST_NULL) MPI_Request_free(&list[1]);
}

/* The message is too long, which MPICH returns as the error of MPI_Request_get_status. */
static void found_complete_with_an_error(void) {
  int *block = NEW(int, 1), done = 0;
  MPI_Request request;
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
  MPI_Comm_set_errhandler(SELF, MPI_ERRORS_RETURN);
  MPI_Irecv(block, 1, MPI_INT, other, 0, WORLD, &request);
  MPI_Send(unknown(), 2, MPI_INT, other, 0, WORLD);
  while (!done) MPI_Request_get_status(request, &done, IGNORE);
  free(block);
  MPI_Wait(&request, IGNORE);
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL);
  MPI_Comm_set_errhandler(SELF, MPI_ERRORS_ARE_FATAL);
}

void requests(void) {
  found_complete_with_an_error();
  handle_reused(NEW(MPI_Request, 2));
  only_the_receive_is_complete(NEW(MPI_Request, 2));
  initialised_and_compared();
  never_waited_for();
  one_of_two(NEW(MPI_Request, 2));
  in_a_queue(NEW(MPI_Request, 4));
  persistent();
  freed_by_a_library();
  completed_unseen();
  completed_by_a_tool();
}
