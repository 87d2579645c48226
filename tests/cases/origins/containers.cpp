// What a container allocates is told by the user's call and the name of its object.
// on: mpich
// run: ./test
// reports: none
// run: ./test faulty
// reports: marked
#include <memory>
#include <mpi.h>
#include <vector>

struct Named {
  long id = 0;
};
struct Stored {
  int rank = 0;
  std::vector<double> masses, charges;
};
struct Particles : Named, Stored {
  [[gnu::noinline]] void grow(int count) { masses.resize(count); }
};
std::vector<double> history;

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const MPI_Datatype type = argc > 1 ? MPI_FLOAT : MPI_DOUBLE;
  const MPI_Comm self = MPI_COMM_SELF;
  const int count = argv[0] ? 8 : 9;
  Particles particles;
  particles.grow(count);
  particles.charges = std::vector<double>(count);
  std::vector<double> sized(count), pushed;
  for (int i = 0; i < count; i++)
    pushed.push_back(i);
  auto unique = std::make_unique<double[]>(count);
  auto shared = std::make_shared<double>(1);
  [&] { sized.assign(2 * count, 0); }();
  history.reserve(count), history.push_back(0);
  std::vector<double> copy = pushed;
  std::vector<Stored> all(2);
  all[1].charges.resize(count);

  MPI_Bcast(all[1].charges.data(), 1, type, 0, self); // expect: type-mismatch "containers.cpp:40:18: note: 'charges' is 8 x double"
  MPI_Bcast(particles.masses.data(), 1, type, 0, self);  // expect: type-mismatch "containers.cpp:19:51: note: 'masses' is 8 x double"
  MPI_Bcast(particles.charges.data(), 1, type, 0, self); // expect: type-mismatch "containers.cpp:30:23: note: 'charges' is 8 x double"
  MPI_Bcast(pushed.data(), 1, type, 0, self);  // expect: type-mismatch "containers.cpp:33:12: note: 'pushed' is 8 x double"
  MPI_Bcast(unique.get(), 1, type, 0, self);   // expect: type-mismatch "containers.cpp:34:17: note: 'unique' is 8 x double"
  MPI_Bcast(shared.get(), 1, type, 0, self);   // expect: type-mismatch "containers.cpp:35:17: note: 'shared' is"
  MPI_Bcast(sized.data(), 1, type, 0, self);   // expect: type-mismatch "containers.cpp:36:15: note: 'sized' is 16 x double"
  MPI_Bcast(history.data(), 1, type, 0, self); // expect: type-mismatch "containers.cpp:37:11: note: 'history' is 8 x double"
  MPI_Bcast(copy.data(), 1, type, 0, self);    // expect: type-mismatch "containers.cpp:38:30: note: 'copy' is 8 x double"
  return MPI_Finalize();
}
