/* Queries about a member of an element of a random block. Arguments: queries, live blocks. */
#include "random.h"

#include <RuntimeInterface.h>
#include <stdlib.h>

struct cell {
  long index;
  float corners[4];
  double volume;
};

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const long queries = atol(argv[1]), live = atol(argv[2]);
  struct cell** blocks = malloc(live * sizeof *blocks);
  for (long i = 0; i < live; i++) {
    struct cell* cells = malloc((i % 10 + 1) * sizeof *cells);
    blocks[i] = cells;
  }
  uint64_t random = 1;
  for (long query = 0; query < queries; query++) {
    const long i = below(next_random(&random), live);
    typeart_type_info info;
    if (typeart_get_type(&blocks[i][i % 10].corners[1], &info) != TYPEART_OK || info.count != 3) return 1;
  }
}
