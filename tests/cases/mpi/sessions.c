// MPI ends with the first session, and gives the handle of a datatype that was never freed to another.
// on: mpich5
// run: ./test
// reports: none
// run: ./test faulty
// reports: marked
#include <mpi.h>

static void in_a_session(void* pair, MPI_Datatype element) {
  MPI_Session session;
  MPI_Datatype type;
  char packed[16];
  MPI_Aint position = 0;
  MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
  MPI_Type_contiguous(2, element, &type);
  MPI_Type_commit(&type);
  MPI_Pack_external("external32", pair, 1, type, packed, sizeof packed, &position); // expect: type-mismatch "holds int where MPI_FLOAT is expected"
  MPI_Session_finalize(&session);
}

int main(int argc, char** argv) {
  double reals[2] = {0};
  int integers[2] = {0};
  in_a_session(reals, MPI_DOUBLE);
  in_a_session(integers, argc > 1 ? MPI_FLOAT : MPI_INT);
}
