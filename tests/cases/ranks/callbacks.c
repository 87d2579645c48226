// One rank closes a library by a call, and the other leaves that to an attribute's callback.
// on: openmpi mpich -O2
// files: ../mpi/common
// build: mpicc.$MPI -O2 -DLIBRARY -fPIC -shared $SOURCE -o libclosing.so
// build: typeart-mpicc -g $FLAGS $SOURCE -L. -lclosing -Wl,-rpath,$PWD -o test
// run: compared ./test
// reports: none
// run: compared ./test faulty
// reports: marked
// status: 1
#include "common.h"

void open_on(MPI_Comm shared, MPI_Comm owner);
int shut(void);

#ifdef LIBRARY
static MPI_Comm current;

int shut(void) {
  MPI_Comm last = current;
  current = MPI_COMM_NULL;
  return last == MPI_COMM_NULL ? MPI_SUCCESS : MPI_Barrier(last);
}

static int deleted(MPI_Comm owner, int key, void* value, void* state) { return shut(); }

void open_on(MPI_Comm shared, MPI_Comm owner) {
  int key;
  current = shared;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, deleted, &key, NULL);
  MPI_Comm_set_attr(owner, key, NULL);
}
#else
int main(int argc, char** argv) {
  start(argc);
  static char word[4];
  MPI_Bcast(word, 1, rank ? MPI_INT : OR(MPI_FLOAT, MPI_INT), 0, WORLD); // expect: rank-mismatch
  MPI_Comm copy;
  MPI_Comm_dup(WORLD, &copy);
  open_on(copy, copy);
  if (rank == 0) shut();
  MPI_Comm_free(&copy);
  open_on(WORLD, SELF);
  if (rank == 0) shut();
  return MPI_Finalize();
}
#endif
