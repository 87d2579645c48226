/* Stands for a library that was built without typeart. */
#include "calls.h"

/* Leaves slack behind each block, so that a faulty call which overflows one does no harm. */
void* __libc_calloc(size_t count, size_t size);
void* calloc(size_t count, size_t size) { return __libc_calloc(1, count * size + 32); }

void* unknown(void) { return calloc(1, 4096); }
void plain_wait(MPI_Request request) { MPI_Wait(&request, IGNORE); }
void plain_isend(void* buffer, MPI_Request* request) { MPI_Isend(buffer, 1, MPI_INT, 0, 0, SELF, request); }
void plain_free(void* block) { free(block); }
void plain_free_window(MPI_Win* window) { MPI_Win_free(window); }

void plain_replace(MPI_Datatype* type, MPI_Datatype element) {
  MPI_Type_free(type);
  MPI_Type_contiguous(2, element, type);
  MPI_Type_commit(type);
}
