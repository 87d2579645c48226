// Nests constructors at random, and lets MPI_Pack say which elements each datatype touches. The faulty run prints
// how often each marked line must be reported.
// on: openmpi abi -O2
// on: mpich -O0
// run: ./test
// reports: none
// run: ./test faulty >due
// reports: marked
// run: cat reports/*.jsonl | awk -F'"(kind|count)":"?' '{ n[substr($2, 1, index($2, "\"") - 1)] += $3 } END { for (k in n) print k, n[k] }' | sort | diff due -
// status: 0
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <typeart.h>

enum { ROUNDS = 1500, CELLS = 1 << 18, MIDDLE = CELLS / 2, PERIOD = 13 };
struct striped { int whole[PERIOD - 1]; float real; };

static int below(int limit) { return rand() % limit; }

static MPI_Datatype make(int depth) {
  if (depth == 0) return MPI_INT;
  MPI_Datatype old = make(below(depth)), type;
  int count = 1 + below(3), length = 1 + below(2), lengths[3], at[3], sizes[3], parts[3], starts[3];
  int kinds[3], blocks[3], grid[3], processes = 1, order = below(2) ? MPI_ORDER_C : MPI_ORDER_FORTRAN;
  MPI_Aint bytes[3];
  for (int i = 0; i < count; i++) {
    lengths[i] = 1 + below(2);
    at[i] = below(9) - 3;
    bytes[i] = 4 * (below(17) - 5);
    sizes[i] = 1 + below(6);
    parts[i] = 1 + below(sizes[i]);
    starts[i] = below(sizes[i] - parts[i] + 1);
    kinds[i] = (int[]){MPI_DISTRIBUTE_BLOCK, MPI_DISTRIBUTE_CYCLIC, MPI_DISTRIBUTE_NONE}[below(3)];
    processes *= grid[i] = kinds[i] == MPI_DISTRIBUTE_NONE ? 1 : 1 + below(2);
    blocks[i] = kinds[i] == MPI_DISTRIBUTE_CYCLIC && below(2) ? 2 : MPI_DISTRIBUTE_DFLT_DARG;
  }
  switch (below(12)) {
  case 0: MPI_Type_contiguous(count, old, &type); break;
  case 1: MPI_Type_vector(count, length, below(2) ? -3 : 2 + below(3), old, &type); break;
  case 2: MPI_Type_create_hvector(count, length, bytes[0], old, &type); break;
  case 3: MPI_Type_indexed(count, lengths, at, old, &type); break;
  case 4: MPI_Type_create_hindexed(count, lengths, bytes, old, &type); break;
  case 5: MPI_Type_create_indexed_block(count, length, at, old, &type); break;
  case 6: MPI_Type_create_hindexed_block(count, length, bytes, old, &type); break;
  case 7: MPI_Type_create_struct(count, lengths, bytes, (MPI_Datatype[]){old, MPI_INT, old}, &type); break;
  case 8: MPI_Type_create_subarray(count, sizes, parts, starts, order, old, &type); break;
  case 9: MPI_Type_create_darray(processes, below(processes), count, sizes, kinds, blocks, grid, order, old, &type); break;
  case 10: MPI_Type_create_resized(old, bytes[0], 4 + 4 * below(6), &type); break;
  default: MPI_Type_dup(old, &type);
  }
  if (old != MPI_INT) MPI_Type_free(&old);
  return type;
}

#define USE(buffer) MPI_Bcast(buffer, count, type, 0, MPI_COMM_SELF)

int main(int argc, char** argv) {
  const int faulty = argc > 1;
  MPI_Init(&argc, &argv);
  int *indices = malloc(CELLS * sizeof *indices), *touched = malloc(CELLS * sizeof *touched);
  struct striped* stripes = malloc((CELLS / PERIOD) * sizeof *stripes);
  int mismatches = 0, overflows = 0;
  for (int i = 0; i < CELLS; i++) indices[i] = i;
  srand(1);
  for (int round = 0; round < ROUNDS; round++) {
    MPI_Datatype type = make(3);
    MPI_Type_commit(&type);
    int count = 1 + below(2), bytes = 0, low = CELLS, high = 0, hits_a_float = 0, shift = below(PERIOD);
    MPI_Aint start, span;
    MPI_Type_get_true_extent(type, &start, &span);
    if (labs(start) + span < CELLS / 4) PMPI_Pack(indices + MIDDLE, count, type, touched, 4 * CELLS, &bytes, MPI_COMM_SELF);
    for (int i = 0; i < bytes / 4; i++) {
      low = touched[i] < low ? touched[i] : low;
      high = touched[i] > high ? touched[i] : high;
      hits_a_float |= (touched[i] + shift) % PERIOD == PERIOD - 1;
    }
    if (bytes) {
      if (hits_a_float && faulty) mismatches++, USE((char*)stripes + 4 * (MIDDLE + shift)); // expect: type-mismatch
      if (!hits_a_float) USE((char*)stripes + 4 * (MIDDLE + shift));
      typeart_register_range(indices + low, TYPEART_INT_32, high - low + 1);
      USE(indices + MIDDLE);
      /* Pieces with displacements in bytes may lie in separate blocks, so the first keeps its own. */
      if (faulty && high > low && low == touched[0] && low == MIDDLE) {
        typeart_register_range(indices + low, TYPEART_INT_32, high - low);
        typeart_register_range(indices + high, TYPEART_FLOAT_32, 1);
        overflows++, USE(indices + MIDDLE); // expect: buffer-overflow
        typeart_release_range(indices + high);
      }
      typeart_release_range(indices + low);
    }
    MPI_Type_free(&type);
  }
  if (faulty && (overflows <= 100 || mismatches <= 100)) abort();
  if (faulty) printf("buffer-overflow %d\ntype-mismatch %d\n", overflows, mismatches);
  return MPI_Finalize();
}
