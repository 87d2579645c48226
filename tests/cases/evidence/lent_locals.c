// A local that one call alone sees needs no loan. One that has held another type is reported only by its loan.
// on: openmpi
// files: lent_locals
// build: $TYPEART $SOURCE wrappers.c $LIBS -o test
// run: ranks ./test
// reports: none
// run: ranks ./test faulty
// reports: marked
#include <mpi.h>
void share_private(void*, MPI_Datatype), share_viewed(void*, MPI_Datatype), share_reused(void*, MPI_Datatype);
void keep_ints(void*);

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Datatype type = argc > 1 ? MPI_FLOAT : MPI_DOUBLE;
  double private[4] = {0}, viewed[4] = {0}, reused[4] = {0};
  share_private(private, type);

  int* ids = (int*)viewed;
  ids[argc] = 1;
  share_viewed(viewed, type);

  keep_ints(reused);
  share_reused(reused, type);
  return MPI_Finalize();
}
