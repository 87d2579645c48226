#include "share.h"
#include <stdlib.h>

void share(void* data, int count, MPI_Datatype type) {
  MPI_Bcast(data, count, type, 0, MPI_COMM_SELF); // expect if wrapper: type-mismatch
}

void share_bytes(char* data, int count, MPI_Datatype type) {
  MPI_Bcast(data, count, type, 0, MPI_COMM_SELF); // expect if bytes: type-mismatch
}

void deliver(const struct message* message) {
  MPI_Bcast(message->data, message->count, message->type, 0, MPI_COMM_SELF); // expect if struct: type-mismatch
}

void* carve(int bytes) {
  static char* next;
  if (!next)
    next = (char*)calloc(1, 1 << 16);
  next += bytes;
  return next - bytes;
}
