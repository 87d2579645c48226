// MPI may come in through dlopen, under a plain program or an instrumented one.
// on: openmpi -O0
// on: mpich -O2
// build: $TYPEART -DPLUGIN -shared -fPIC $SOURCE -o plugin.so
// build: clang-22 $SOURCE -o plain; typeart-clang $FLAGS $SOURCE -o ours
// run: ./plain; ./ours
// reports: none
// run: ./plain faulty
// reports: marked
// run: ./ours faulty
// reports: marked
#ifdef PLUGIN
#include <mpi.h>
int run(int faulty) {
  float value = 0;
  MPI_Init(0, 0);
  MPI_Bcast(&value, 1, faulty ? MPI_INT : MPI_FLOAT, 0, MPI_COMM_WORLD); // expect: type-mismatch ":3: error: "
  return MPI_Finalize();
}
#else
#include <dlfcn.h>
int main(int argc, char** argv) { return ((int (*)(int))dlsym(dlopen("./plugin.so", RTLD_NOW), "run"))(argc > 1); }
#endif
