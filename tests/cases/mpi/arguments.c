// The arrays and counts that describe a call, and its two halves. MPI returns its own errors here.
// on: openmpi mpich
// on: abi -O2
// files: common
// run: ranks ./test
// reports: none
// run: ranks ./test faulty
// reports: marked
#include "common.h"
#include <limits.h>

/* The allocator leaves room behind a small block, so these overflows do no harm. */
#define NEW(type, count) ((type*)calloc(count, sizeof(type)))

static void arrays(void) {
  int mine = 0, all[2], *counts = NEW(int, OR(1, 2)), zeros[2] = {0};
  long wide[2] = {0};
  MPI_Allgatherv(&mine, 0, MPI_INT, all, counts, zeros, MPI_INT, WORLD); // expect: buffer-overflow "uses 2 counts"
  if (faulty) MPI_Allgatherv(&mine, 0, MPI_INT, all, zeros, (int*)wide, MPI_INT, WORLD); // expect: type-mismatch "2 displacements" "holds long"
  MPI_Gatherv(&mine, 0, MPI_INT, all, rank ? NULL : zeros, rank ? NULL : zeros, MPI_INT, 0, WORLD);

  MPI_Datatype type, ints[] = {MPI_INT, MPI_INT};
  MPI_Aint offsets[2] = {0};
  int narrow[4] = {0};
  if (faulty) MPI_Type_create_struct(2, zeros, (MPI_Aint*)narrow, ints, &type); // expect: type-mismatch "holds int"
  MPI_Type_create_struct(2, zeros, offsets, ints, &type);
  MPI_Type_free(&type);
  MPI_Type_indexed(2, zeros, counts, MPI_INT, &type); // expect: buffer-overflow "2 displacements"
  if (!faulty) MPI_Type_free(&type);

  struct { MPI_Request* requests; MPI_Status* statuses; } it = {NEW(MPI_Request, OR(1, 2)), NEW(MPI_Status, 2)};
  for (int i = 0; i < 2; i++) MPI_Irecv(all, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, it.requests + i); // expect: buffer-overflow "1 request"
  MPI_Waitall(2, it.requests, it.statuses); // expect: buffer-overflow "2 requests"
}

static void counts(void) {
  char byte = 0;
  MPI_Datatype type;
  MPI_Bcast(&byte, OR(INT_MIN, 1), MPI_CHAR, 0, SELF); // expect: bad-count "negative count -2147483648"
  MPI_Gatherv(MPI_IN_PLACE, 0, MPI_CHAR, &byte, (int[]){OR(-2, 1)}, (int[]){0}, MPI_CHAR, 0, SELF); // expect: bad-count "at index 0"
  MPI_Type_contiguous(OR(-1, 1), MPI_INT, &type); // expect: bad-count
  if (!faulty) MPI_Type_free(&type);
  /* The block is never touched. */
  char* huge = malloc(3ul << 30);
  MPI_Gatherv(MPI_IN_PLACE, 0, MPI_CHAR, huge, (int[]){1}, (int[]){OR(INT_MIN + 5, INT_MAX)}, MPI_CHAR, 0, SELF); // expect: bad-count "wrapped around from 2147483653"
  MPI_Gatherv(MPI_IN_PLACE, 0, MPI_CHAR, huge + 8, (int[]){1}, (int[]){-8}, MPI_CHAR, 0, SELF);
  free(huge);
}

static void halves(void) {
  int ints[8] = {0}, more[8];
  float floats[8];
  MPI_Allgather(ints, 2, MPI_INT, more, OR(4, 2), MPI_INT, SELF); // expect: type-mismatch "sends itself 2 x MPI_INT, but receives 4 x MPI_INT"
  MPI_Gather(ints, 2, MPI_INT, OR((void*)floats, more), OR(2, 1), OR(MPI_FLOAT, MPI_2INT), 0, SELF); // expect: type-mismatch
  MPI_Allgather(ints, 2, MPI_INT, more, 8, MPI_BYTE, SELF);
  MPI_Win window;
  void* base;
  MPI_Win_allocate(64, 4, MPI_INFO_NULL, WORLD, &base, &window);
  MPI_Win_fence(0, window);
  MPI_Get(more, 2, MPI_INT, 0, 0, 2, OR(MPI_FLOAT, MPI_INT), window); // expect: type-mismatch "takes from its target 2 x MPI_FLOAT"
  MPI_Win_fence(0, window);
  MPI_Win_free(&window);
}

int main(int argc, char** argv) {
  start(argc);
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
  MPI_Comm_set_errhandler(SELF, MPI_ERRORS_RETURN);
  arrays();
  counts();
  halves();
  return MPI_Finalize();
}
