// A program's own layer over MPI, which takes its buffers as void*.
#pragma once
#include <mpi.h>
#ifdef __cplusplus
extern "C" {
#endif
struct message {
  void* data;
  int count;
  MPI_Datatype type;
};
void share(void* data, int count, MPI_Datatype type);
void share_bytes(char* data, int count, MPI_Datatype type);
void deliver(const struct message* message);
// Hands out pieces of one block, as bytes.
void* carve(int bytes);
#ifdef __cplusplus
}
#endif
