// Each family of MPI calls, used rightly and wrongly.
// on: openmpi mpich
// on: mpich5 -O0
// on: abi -O2
// files: calls
// build: mpicc.$MPI -c plain.c
// build: typeart-mpicc $FLAGS -c calls.c transfers.c collectives.c datatypes.c requests.c
// build: typeart-mpicxx $FLAGS containers.cpp *.o -o test
// build: if [[ $MPI == abi ]]; then readelf -d test | grep libmpi_abi; fi
// run: ranks ./test
// reports: none
// run: ranks ./test faulty
// reports: marked
// stderr-has: MPI_Bcast uses 3 x a struct datatype, but the buffer holds float where MPI_INT is expected: member 'volume' at offset 24 of cell [typeart:type-mismatch]
#include "calls.h"
#include <string.h>

int faulty, rank, other;

void* padded(size_t bytes) { return calloc(1, bytes); }

int main(int argc, char** argv) {
  faulty = argc > 1 && !strcmp(argv[1], "faulty");
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(WORLD, &rank);
  other = 1 - rank;
  point_to_point();
  collectives();
  neighbourhoods();
  datatypes();
  rows();
  memory();
  one_sided();
  files();
  packing();
  requests();
  containers();
  version_4();
  version_5();
  return MPI_Finalize();
}
