// Storage that C++ programs declare with one type and fill with another.
// on: mpich
// files: parts
// build: $TYPEART $SOURCE -x c++ share.c $LIBS -o test
// run: ./test
// reports: none
// run: ./test direct
// reports: marked direct
// run: ./test wrapper
// reports: marked wrapper
#include "idioms.h"
#include <vector>

constexpr int N = 64;

struct Arena {
  std::vector<double> storage = std::vector<double>(4 * N);
  size_t used = 0;
  template <class T> T* get() { return reinterpret_cast<T*>(&storage[(used += N) - N]); }
};

struct Aligned {
  long double room[N];
  float* data() { return reinterpret_cast<float*>(room); }
};

// Its elements run on through the padding at its end.
struct Small {
  long size;
  union {
    short aligner;
    unsigned char bytes[2];
  } first;
};

struct Envelope {
  explicit Envelope(int* values) : data(values) {}
  void* data;
};

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  faulty = argc > 1 ? argv[1] : "";
  EACH_WAY(int, (new Arena)->get<int>(), N, MPI_INT, MPI_FLOAT);   // expect if direct: type-mismatch "int"
  EACH_WAY(float, (new Aligned())->data(), N, MPI_FLOAT, MPI_INT); // expect if direct: type-mismatch "float"

  Small small{};
  short* elements = reinterpret_cast<short*>(&small.first);
  MPI_Bcast(elements, 4, MPI_SHORT, 0, MPI_COMM_SELF);
  void* erased = elements;
  MPI_Bcast(erased, 4, MPI_SHORT, 0, MPI_COMM_SELF);

  int* pivots = (new Arena)->get<int>();
  MPI_Aint address;
  MPI_Datatype absolute;
  MPI_Get_address(pivots, &address);
  MPI_Type_create_hindexed(1, &N, &address, MPI_INT, &absolute);
  MPI_Type_commit(&absolute);
  MPI_Bcast(MPI_BOTTOM, 1, absolute, 0, MPI_COMM_SELF);
  MPI_Type_free(&absolute);

  Arena first, second;
  share(Envelope(first.get<int>()).data, N, MPI_INT);
  std::vector<void*> queue;
  queue.push_back(second.get<int>());
  share(queue.back(), N, MPI_INT);
  return MPI_Finalize();
}
