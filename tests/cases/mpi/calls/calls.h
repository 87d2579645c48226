/* One program holds all cases, and runs them on two ranks. With the argument "faulty" each OR takes its
   first value. Without it, all is correct. */
#include <mpi.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#ifdef __cplusplus
extern "C" {
#endif
extern int faulty, rank, other;

/* Allocates a little more than it is asked for, so that the overflows here do no harm. */
void* padded(size_t bytes);
/* Memory of no known type or size. */
void* unknown(void);
/* These are in plain.c, which a plain compiler builds. */
void plain_wait(MPI_Request request);
void plain_isend(void* buffer, MPI_Request* request);
void plain_replace(MPI_Datatype* type, MPI_Datatype element);
void plain_free(void* block);
void plain_free_window(MPI_Win* window);

void point_to_point(void), collectives(void), neighbourhoods(void), datatypes(void), memory(void);
void one_sided(void), files(void), packing(void), requests(void), containers(void), version_4(void);
void rows(void), version_5(void);
#ifdef __cplusplus
}
#endif

#define OR(wrong, right) (faulty ? (wrong) : (right))
#define NEW(type, count) ((type*)padded((count) * sizeof(type)))
#define WORLD MPI_COMM_WORLD
#define SELF MPI_COMM_SELF
#define IGNORE MPI_STATUS_IGNORE
/* A collective on one process is checked like any other, and moves nothing. */
#define USE(buffer, count, type) MPI_Bcast(buffer, count, type, 0, SELF)
