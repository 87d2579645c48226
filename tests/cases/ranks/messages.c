// Each form of a receive is held against its send.
// on: openmpi mpich
// on: abi -O2
// files: ../mpi/common
// run: compared ./test
// reports: none
// run: compared ./test faulty
// reports: marked
// status: 1
#include "common.h"

/* Raw storage agrees with any call, so only the ranks can disagree. */
static char out[4096], in[4096];
#define TYPE OR(MPI_FLOAT, MPI_INT)

static void send(int tag) { MPI_Send(out, 2, MPI_INT, 1, tag, WORLD); }

static void sender(void) {
  for (int tag = 0; tag < 8; tag++) send(tag);
  /* One stream with two types. */
  MPI_Send(out, 1, MPI_DOUBLE, 1, 8, WORLD);
  send(8);
  MPI_Barrier(WORLD);
  send(9);
  MPI_Request request;
  MPI_Send_init(out, 2, MPI_INT, 1, 10, WORLD, &request);
  for (int step = 0; step < 2; step++) MPI_Start(&request), MPI_Wait(&request, IGNORE);
  MPI_Request_free(&request);
  MPI_Send(out, 8, MPI_BYTE, 1, 11, WORLD);
  MPI_Send(out, 0, MPI_DOUBLE, 1, 11, WORLD);
  for (int step = 0; step < 300; step++) send(12);
  send(13);
  send(14);
  MPI_Send(out, 2, MPI_CHAR, 1, 15, WORLD);
}

static void receiver(void) {
  MPI_Request requests[2], listener;
  MPI_Message message;
  int index, done = 0;
  MPI_Recv(in, 2, TYPE, 0, 0, WORLD, IGNORE); // expect: rank-mismatch "on rank 1 expects 2 x MPI_FLOAT, but rank 0 sends 2 x MPI_INT" "rank 0 sends it here, with MPI_Send and tag 0"
  MPI_Recv(in, 9, TYPE, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, IGNORE); // expect: rank-mismatch "tag 1"
  MPI_Irecv(in, 2, MPI_INT, MPI_ANY_SOURCE, 3, WORLD, requests);
  MPI_Irecv(in + 8, 2, TYPE, 0, MPI_ANY_TAG, WORLD, requests + 1); // expect: rank-mismatch "tag 2"
  for (int i = 0; i < 2; i++) MPI_Waitany(2, requests, &index, IGNORE);
  MPI_Mprobe(MPI_ANY_SOURCE, 4, WORLD, &message, IGNORE);
  MPI_Mrecv(in, 2, TYPE, &message, IGNORE); // expect: rank-mismatch "tag 4"
  MPI_Recv(in, 2, OR(MPI_UNSIGNED, MPI_INT), 0, 5, WORLD, IGNORE); // expect: signedness "warning"
  MPI_Recv(in, 1, MPI_2INT, 0, 6, WORLD, IGNORE);
  MPI_Recv(in, 8, MPI_PACKED, 0, 7, WORLD, IGNORE);

  /* They match in the order of posting, and not of completion. */
  MPI_Irecv(in, 1, MPI_DOUBLE, MPI_ANY_SOURCE, 8, WORLD, requests);
  MPI_Recv(in + 8, 2, MPI_INT, 0, 8, WORLD, IGNORE);
  while (!done) MPI_Testall(1, requests, &done, MPI_STATUSES_IGNORE);

  MPI_Irecv(in, 1, MPI_SHORT, 0, 9, WORLD, requests);
  MPI_Cancel(requests);
  MPI_Wait(requests, IGNORE);
  MPI_Barrier(WORLD);
  MPI_Recv(in, 2, TYPE, 0, 9, WORLD, IGNORE); // expect: rank-mismatch "tag 9"

  MPI_Recv_init(in, 2, TYPE, MPI_ANY_SOURCE, 10, WORLD, requests); // expect: rank-mismatch "2 times"
  for (int step = 0; step < 2; step++) MPI_Startall(1, requests), MPI_Waitall(1, requests, MPI_STATUSES_IGNORE);
  MPI_Request_free(requests);
  for (int step = 0; step < 2; step++) MPI_Recv(in, 2, MPI_FLOAT, 0, 11, WORLD, IGNORE);

  MPI_Irecv(in + 64, 2, MPI_INT, MPI_ANY_SOURCE, 13, WORLD, &listener);
  for (int step = 0; step < 300; step++) MPI_Recv(in, 2, step == 250 ? TYPE : MPI_INT, 0, 12, WORLD, IGNORE); // expect: rank-mismatch "1 time"
  MPI_Wait(&listener, IGNORE);
  MPI_Recv(in, 2, OR(MPI_UNSIGNED_CHAR, MPI_SIGNED_CHAR), 0, 15, WORLD, IGNORE); // expect: signedness "warning"
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
  MPI_Recv(in, OR(1, 2), MPI_INT, 0, 14, WORLD, IGNORE); // expect: rank-mismatch "which is longer"
}

int main(int argc, char** argv) {
  start(argc);
  if (rank == 0) sender();
  else receiver();
  return MPI_Finalize();
}
