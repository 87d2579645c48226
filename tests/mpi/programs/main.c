#include "twins.h"
#include <string.h>

int faulty, rank, other;

void* padded(size_t bytes) { return calloc(1, bytes + 64); }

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
