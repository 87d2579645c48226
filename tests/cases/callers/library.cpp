// Libraries' frames are folded away, and a first line in a system header moves to the user's code.
// on: mpich
// files: parts/stacks.sh parts/Kokkos_Share.hpp
// build: $TYPEART -g $SOURCE -o test; $TYPEART -gline-tables-only $SOURCE -o lines; $TYPEART $SOURCE -o bare
// run: ./test
// reports: none
// run: ./test faulty
// reports: marked
// run: bash stacks.sh 66 ./test faulty
// stdout: [share] < mesh::Grid::swap [each] < main [swap], inside [bcast]
// stdout: [thread], inside [bcast]
// run: bash stacks.sh 66 ./lines faulty
// stdout: [share] < mesh::Grid::swap [each] < main [swap], inside [bcast]
// stdout: [thread], inside [bcast]
// run: bash stacks.sh 66 ./bare faulty
// stdout-matches: ^\[bcast\] .*< mesh::Grid::swap < main, hint\n\[bcast\] < background\n$
#include "Kokkos_Share.hpp"
#include <algorithm>
#include <functional>
#include <thread>
#include <vector>
static MPI_Datatype type;
namespace mesh {
struct Grid {
  std::vector<std::vector<double>> rows{2, std::vector<double>(4)};
  __attribute__((noinline)) void swap() {
    std::function<void(std::vector<double>&)> share = [](std::vector<double>& row) {
      Kokkos::share(row.data(), type); // @share // expect: type-mismatch "the library calls MPI_Bcast here"
    };
    std::for_each(rows.begin(), rows.end(), share); // @each
  }
};
} // namespace mesh
__attribute__((noinline)) void background() {
  double times[4] = {};
  Kokkos::share(times, type); // @thread // expect: type-mismatch "'times'"
}
int main(int argc, char** argv) {
  int provided;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &provided);
  type = argc > 1 ? MPI_FLOAT : MPI_DOUBLE;
  mesh::Grid().swap(); // @swap
  std::thread(background).join();
  return MPI_Finalize();
}
