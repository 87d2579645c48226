// A call that has been correct many times is still checked in full when one thing about it changes.
// on: openmpi mpich
// files: common
// run: ./test
// reports: none
// run: ./test faulty
// reports: marked
#include "common.h"

static char sink[4096];

#define SEND(buffer, count, type, request)                                                                             \
  for (int step = 0, last = 0; step < 5; step++, last = faulty && step == 4) {                                         \
    MPI_Isend(buffer, count, type, 0, 0, SELF, request);                                                               \
    MPI_Recv(sink, sizeof sink, MPI_BYTE, 0, 0, SELF, IGNORE);                                                         \
    MPI_Wait(request, IGNORE);                                                                                         \
  }

int main(int argc, char** argv) {
  start(argc);
  double* values = calloc(8, sizeof *values);
  void *same = values, *floats = (float*)calloc(16, sizeof(float));
  MPI_Request request;
  void* narrow = malloc(1);
  SEND(values, 8 + last, MPI_DOUBLE, &request)                   // expect: buffer-overflow
  SEND(values + 4 + last, 4, MPI_DOUBLE, &request)               // expect: buffer-overflow
  SEND(values, 2, last ? MPI_INT64_T : MPI_DOUBLE, &request)     // expect: type-mismatch
  SEND((char*)same + 8 + 4 * last, 2, MPI_DOUBLE, &request)      // expect: type-mismatch
  SEND(last ? floats : same, 2, MPI_DOUBLE, &request)            // expect: type-mismatch
  SEND(values, 2, MPI_DOUBLE, last ? narrow : (void*)&request)   // expect: buffer-overflow
  return MPI_Finalize();
}
