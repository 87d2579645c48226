// Mistakes behind one wrapper are told apart by caller and by buffer, and can be suppressed by either.
// on: openmpi mpich
// files: parts/stacks.sh
// build: $TYPEART -g $SOURCE -o test; $TYPEART $SOURCE -o bare
// run: ./test
// reports: none
// run: ./test faulty
// reports: marked
// run: bash stacks.sh 66 ./test faulty
// stdout: [bcast] < read_input [input] < main [first]
// stdout: [bcast] < restart [restart] < main [second]
// stdout: [bcast] < main [both]
// stdout: [bcast] < main [both]
// run: bash stacks.sh 66 ./bare faulty
// stdout: [bcast] < read_input < main, hint
// stdout: [bcast] < restart < main
// stdout: [bcast] < main
// stdout: [bcast] < main
// run: printf '*:restart\n* @origin:make_cells\n' >quiet; TYPEART_SUPPRESSIONS=quiet bash stacks.sh 66 ./test faulty
// stdout: [bcast] < read_input [input] < main [first]
// stdout: [bcast] < main [both]
// run: echo '* @stack:main' >quiet; TYPEART_SUPPRESSIONS=quiet ./bare faulty
// reports: none
// run: bash stacks.sh 1 typeart run -- ./bare faulty
// stdout-matches: ^(\[bcast\][a-z_ <]* main\n){3}\[bcast\][a-z_ <]* main, hint\n$
#include <mpi.h>
#include <stdlib.h>
static double field[4];
static MPI_Datatype type;
static volatile int buffers = 2;
static void share(void* buffer) {
  MPI_Bcast(buffer, 4, type, 0, MPI_COMM_WORLD); // @bcast // expect: type-mismatch "'cells' is 4 x double"
}
__attribute__((noinline)) void read_input(void) {
  share(field); // @input
}
__attribute__((noinline)) void restart(void) {
  share(field); // @restart
}
static double* make_cells(void) {
  double* cells = calloc(4, sizeof *cells);
  return cells;
}
int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  type = argc > 1 ? MPI_FLOAT : MPI_DOUBLE;
  for (int turn = 0; turn < 3; turn++)
    read_input(); // @first
  restart();      // @second
  void* both[] = {field, make_cells()};
  for (int index = 0; index < buffers; index++)
    share(both[index]); // @both
  return MPI_Finalize();
}
