// A job without MPI_COMM_WORLD.
// on: mpich5 abi -O2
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

int main(int argc, char** argv) {
  faulty = argc > 1;
  MPI_Session session;
  MPI_Group group;
  MPI_Comm comm;
  MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session);
  MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
  MPI_Comm_create_from_group(group, "all", MPI_INFO_NULL, MPI_ERRORS_RETURN, &comm);
  MPI_Comm_rank(comm, &rank);
  MPI_Bcast(in, 1, rank ? TYPE : MPI_INT, 0, comm); // expect: rank-mismatch
  MPI_Comm_free(&comm);
  MPI_Group_free(&group);
  return MPI_Session_finalize(&session);
}
