// A rank with errors fails the job only once the others have written their results. The first argument lists the ranks
// with errors, and the second those that are slow.
// on: openmpi mpich -O2
// env: RANKS=3
// build: $TYPEART $SOURCE $LIBS -o test; mpicc.$MPI $SOURCE -o plain
// build: echo 'status=0; "$@" || status=$?; sleep $((2 * (${OMPI_COMM_WORLD_RANK-$PMI_RANK} == 1))); echo >>copied; exit $status' >wrap
// build: echo 'if [ ${OMPI_COMM_WORLD_RANK-$PMI_RANK} = 0 ]; then exec ./plain "$@"; else exec ./test "$@"; fi' >mixed
// run: ranks ./test none 0; test $(wc -l <results) = 3; rm results
// reports: none
// run: exits 66 ranks ./test 1 0; test $(wc -l <results) = 3; rm results
// status: 0
// reports: marked
// run: exits 66 ranks ./test 012 2; test $(wc -l <results) = 3; rm results
// status: 0
// reports: marked
// run: exits 66 ranks sh mixed 12 0; test $(wc -l <results) = 3; rm results
// status: 0
// reports: marked
// run: exits 66 ranks sh wrap ./test 012 none; test $(wc -l <copied) = 3
// status: 0
// reports: marked
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char** argv) {
  int rank;
  float value = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Bcast(&value, 1, strchr(argv[1], '0' + rank) ? MPI_INT : MPI_FLOAT, 0, MPI_COMM_SELF); // expect: type-mismatch
  MPI_Finalize();
  if (strchr(argv[2], '0' + rank)) sleep(3);
  fputs("done\n", fopen("results", "a"));
}
