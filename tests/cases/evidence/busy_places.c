// Among many calls, the runtime itself tests whether a claim or a loan is muted. The evidence is the same.
// on: openmpi
// files: busy_places
// build: $TYPEART $SOURCE library.c $LIBS -o test
// run: ranks ./test
// reports: none
// run: ranks ./test faulty
// reports: marked
#include <mpi.h>
#include <stddef.h>
void *arena_get(size_t), *get(size_t), *cell_get(size_t);
void share_piece(void*, MPI_Datatype), share_after_log(void*, MPI_Datatype), share_global(void*, MPI_Datatype);
void keep(double*), share_kept(MPI_Datatype), share_cell(void), pool_free(void*);

struct settings {
  double low, high;
} settings;

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Datatype type = argc > 1 ? MPI_FLOAT : MPI_DOUBLE;
  /* Only the loan knows the type of these. */
  double* piece = arena_get(16);
  share_piece(piece, type);
  share_after_log(piece, type);

  /* Only the claim knows this one's. */
  double* block = get(2 * sizeof(double));
  keep(block);
  share_kept(type);
  pool_free(block);

  keep(cell_get(2 * sizeof(double)));
  share_cell();
  share_global(&settings, type);
  return MPI_Finalize();
}
