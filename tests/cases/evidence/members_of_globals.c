// Many views of a global's members, of which the optimiser drops a part. Freed memory is spoilt, so that a pass which reads it crashes.
// on: openmpi -O2
// build: MALLOC_PERTURB_=165 GLIBC_TUNABLES=glibc.malloc.tcache_count=0 $TYPEART $SOURCE -o test
// run: ./test
// reports: none
#include <mpi.h>
#define FOUR(statement) statement; statement; statement; statement
struct { long id; int count; } header;

int main(int argc, char** argv) {
  MPI_Aint addresses[16], *next = addresses;
  MPI_Init(&argc, &argv);
  FOUR(FOUR(MPI_Get_address(&header.count, next++)));
  MPI_Finalize();
  return addresses[0] != addresses[15];
}
