// Parts of one block that a pointer of another type leads to, and memory whose new type shows only in a cast.
// on: mpich
// files: parts
// build: $TYPEART $SOURCE -x c++ share.c $LIBS -o test
// run: ./test
// reports: none
// run: ./test arena
// reports: marked arena
#include "idioms.h"
#include <cstdlib>
#include <memory>
#include <utility>

constexpr int N = 64;
struct Header {
  int count, tag;
};

static void forward(int* data, MPI_Datatype type) { MPI_Bcast(data, N, type, 0, MPI_COMM_SELF); }

static void post(int* values) {
  message message = {values, N, MPI_INT};
  deliver(&message);
}

static int* in_work_array() { return reinterpret_cast<int*>(new double[2 * N]() + N); }

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  faulty = argc > 1 ? argv[1] : "";
  auto* header = static_cast<Header*>(carve(sizeof(Header) + 8 * N));
  MPI_Bcast(header + 1, N, MPI_DOUBLE, 0, MPI_COMM_SELF);
  share(&header[1], N, MPI_DOUBLE);

  auto** rows = static_cast<double**>(malloc(4 * sizeof(double*) + N * sizeof(double)));
  MPI_Bcast(rows + 4, N, MPI_DOUBLE, 0, MPI_COMM_SELF);
  auto* values = static_cast<double*>(malloc(12 * N));
  MPI_Bcast(values + N, N, MPI_INT, 0, MPI_COMM_SELF);
  auto* length = static_cast<int*>(carve(16));
  MPI_Bcast(length, sizeof(int) + 5, MPI_CHAR, 0, MPI_COMM_SELF);

  auto* pooled = static_cast<double*>(carve(8 * N));
  MPI_Bcast(pooled + 2, 2, datatype("arena", MPI_DOUBLE, MPI_INT), 0, MPI_COMM_SELF); // expect if arena: type-mismatch

  forward(in_work_array(), MPI_INT);
  MPI_Bcast(reinterpret_cast<char*>(in_work_array()) + 8, 4, MPI_INT, 0, MPI_COMM_SELF);
  std::pair<void*, int> erased(in_work_array(), N);
  share(erased.first, erased.second, MPI_INT);

  // Long use with true arrays does not mute the place where the pointer loses its type.
  int* plain = new int[N]();
  for (int round = 0; round < 3000; round++)
    post(plain);
  void* block = new double[N]();
  post(static_cast<int*>(block));
  return MPI_Finalize();
}
