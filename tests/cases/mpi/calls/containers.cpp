#include "calls.h"
#include <array>
#include <complex>
#include <new>
#include <string>
#include <vector>

namespace {
struct Empty {};
struct Base : Empty { virtual ~Base() = default; double weight = 0; int id = 0; };
struct Derived : Base { float in_the_padding = 0; };

struct Scratch {
  void* block = nullptr;
  template <class T> T* get(size_t count) {
    if (!block) block = malloc(count * sizeof(T));
    return static_cast<T*>(block);
  }
};

MPI_Request send_a_copy(std::vector<int>& message) {
  MPI_Request request;
  MPI_Issend(message.data(), 1, MPI_INT, 0, 0, SELF, &request);
  MPI_Recv(unknown(), 1, MPI_INT, 0, 0, SELF, IGNORE);
  return request;
}
}

// The containers make every call here an invoke.
void containers() {
  std::vector<double> values(8);
  USE(values.data(), OR(9, 8), MPI_DOUBLE); // expect: buffer-overflow
  std::vector<std::array<int, 3>> triples(4);
  USE(triples.data(), 12, OR(MPI_FLOAT, MPI_INT)); // expect: type-mismatch
  std::vector<std::complex<float>> waves(4);
  USE(waves.data(), 2, OR(MPI_CXX_DOUBLE_COMPLEX, MPI_CXX_FLOAT_COMPLEX)); // expect: type-mismatch
  std::vector<std::byte> storage(32);
  USE(storage.data(), 4, MPI_DOUBLE);
  alignas(double) char buffer[sizeof(double)];
  USE(new (buffer) double(1), 1, MPI_DOUBLE);
  USE(buffer, 2, MPI_INT);
  double alike = 1;
  USE(&alike, OR(2, 1), OR(MPI_INT, MPI_DOUBLE)); // expect: type-mismatch
  std::string brief = "ab";
  USE(brief.data(), 2, MPI_CHAR);
  Derived object;
  USE(&object.weight, 1, MPI_DOUBLE);
  USE(&object.in_the_padding, 1, OR(MPI_INT, MPI_FLOAT)); // expect: type-mismatch

  std::vector<MPI_Request> requests(1);
  {
    std::vector<int> message(1);
    MPI_Isend(message.data(), 1, MPI_INT, 0, 0, SELF, &requests[0]);
    MPI_Recv(unknown(), 1, MPI_INT, 0, 0, SELF, IGNORE);
    if (!faulty) MPI_Wait(&requests[0], IGNORE);
  } // expect: buffer-in-use
  MPI_Waitall(1, requests.data(), MPI_STATUSES_IGNORE);
  {
    std::vector<int> message(1);
    requests.push_back(send_a_copy(message));
    if (!faulty) MPI_Wait(&requests[1], IGNORE);
  } // expect: buffer-in-use
  MPI_Waitall(2, requests.data(), MPI_STATUSES_IGNORE);

  Scratch scratch;
  USE(scratch.get<double>(4), 4, OR(MPI_LONG, MPI_DOUBLE)); // expect: type-mismatch
  USE(scratch.get<int>(8), OR(9, 8), MPI_INT); // expect: buffer-overflow
}
