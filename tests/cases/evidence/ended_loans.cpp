// A pointer is no witness once an exception or a jump has left the function that it was lent to, or once that
// function keeps another type there.
// on: mpich
// files: parts
// build: $TYPEART $SOURCE -x c++ share.c $LIBS -o test
// run: ./test
// reports: none
// run: ./test wrapper
// reports: marked wrapper
#include "idioms.h"
#include <csetjmp>

static std::jmp_buf start;
void (*volatile fail)(void*) = [](void*) { throw 1; };
void (*volatile jump)(void*) = [](void*) { std::longjmp(start, 1); };
void (*volatile solve)(void*) = [](void* work) {
  message pivots = {static_cast<int*>(work), 4, MPI_INT};
  deliver(&pivots);
};

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  faulty = argc > 1 ? argv[1] : "";
  static void* memory = carve(64);
  static double* values = static_cast<double*>(memory);
  try {
    fail(values);
  } catch (int) {
    share(memory, 4, MPI_INT);
  }
  if (setjmp(start) == 0)
    jump(values);
  share(memory, 4, MPI_INT);
  solve(values);
  share(values, 4, datatype("wrapper", MPI_DOUBLE, MPI_INT));
  return MPI_Finalize();
}
