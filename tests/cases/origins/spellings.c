// A report has a type as the source spells it, and a block by the member that receives it.
// on: mpich
// run: ./test
// reports: none
// run: ./test faulty
// reports: marked
#include <mpi.h>
#include <stdlib.h>

typedef long long Index;
struct matrix {
  int size;
  Index* rows;
};
static struct {
  long first, second;
} pair;

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const MPI_Datatype type = argc > 1 ? MPI_DOUBLE : MPI_INT64_T;
  struct matrix* matrix = malloc(sizeof *matrix);
  matrix->rows = calloc(4, sizeof(Index));
  long long wide[2] = {0};
  long plain[2] = {0};
  MPI_Bcast(matrix->rows, 1, type, 0, MPI_COMM_SELF); // expect: type-mismatch "holds Index (long long)" "'rows' is 4 x Index (long long),"
  MPI_Bcast(wide, 1, type, 0, MPI_COMM_SELF);         // expect: type-mismatch "'wide' is 2 x long long,"
  MPI_Bcast(plain, 1, type, 0, MPI_COMM_SELF);        // expect: type-mismatch "'plain' is 2 x long int,"
  MPI_Bcast(&pair, 1, type, 0, MPI_COMM_SELF);        // expect: type-mismatch "'pair' is 1 x unnamed struct at spellings.c:15"
  return MPI_Finalize();
}
