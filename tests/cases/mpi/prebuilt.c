// Calls from a linked library, from one that is opened later, and through a pointer. A profiling tool sees each once.
// on: openmpi mpich
// files: common
// build: mpicc.$MPI -O2 -DLIBRARY -fPIC -shared $SOURCE -o libsolver.so
// build: mpicc.$MPI -O2 -DLIBRARY -Dshare=late_share -fPIC -shared -Wl,-z,now $SOURCE -o late.so
// build: mpicc.$MPI -O2 -DTOOL -fPIC -shared $SOURCE -o tool.so
// build: typeart-mpicc -g $FLAGS $SOURCE -L. -lsolver -Wl,-rpath,$PWD -o test
// run: ./test
// reports: none
// run: ./test faulty
// reports: marked
// run: TYPEART_STATS=1 LD_PRELOAD=$PWD/tool.so ./test 2>&1 | grep -E 'buffers checked|broadcasts'
// stdout: typeart: rank 0: 6 buffers checked, 0 unknown
// stdout: the tool saw 4 broadcasts
// run: LD_PRELOAD=$PWD/tool.so ./test faulty >/dev/null
// reports: marked
#include "common.h"
#include <dlfcn.h>
#include <stdio.h>

void share(void* values, int count, MPI_Datatype type);
void post(void* values, MPI_Request* request);

#if defined LIBRARY
void share(void* values, int count, MPI_Datatype type) {
  if (MPI_Bcast(values, count, type, 0, WORLD)) abort();
}

void post(void* values, MPI_Request* request) {
  MPI_Isend(values, 1, MPI_INT, 0, 0, SELF, request);
  MPI_Recv((int*)values + 1, 1, MPI_INT, 0, 0, SELF, IGNORE);
}
#elif defined TOOL
static int broadcasts;

int MPI_Bcast(void* values, int count, MPI_Datatype type, int root, MPI_Comm comm) {
  broadcasts++;
  return PMPI_Bcast(values, count, type, root, comm);
}

int MPI_Finalize(void) {
  printf("the tool saw %d broadcasts\n", broadcasts);
  fflush(stdout);
  return PMPI_Finalize();
}
#else
int main(int argc, char** argv) {
  start(argc);
  double* values = calloc(4, sizeof *values);
  MPI_Bcast(values, 4, MPI_DOUBLE, 0, WORLD);
  share(values, 4, OR(MPI_FLOAT, MPI_DOUBLE)); // expect: type-mismatch "calls MPI_Bcast"
  typeof(share)* late = dlsym(dlopen("./late.so", RTLD_NOW | RTLD_LOCAL), "late_share");
  late(values, OR(5, 4), MPI_DOUBLE); // expect: buffer-overflow
  typeof(MPI_Bcast)* volatile broadcast = MPI_Bcast;
  broadcast(values, 1, OR(MPI_INT, MPI_DOUBLE), 0, WORLD); // expect: type-mismatch

  MPI_Request request;
  int* message = calloc(2, sizeof *message);
  post(message, &request);
  if (faulty) free(message); // expect: buffer-in-use "MPI_Isend was called here"
  MPI_Wait(&request, IGNORE);
  return MPI_Finalize();
}
#endif
