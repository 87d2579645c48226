// MPI calls are checked against buffers on the device.
// on: cuda+mpich
// build: $TYPEART $SOURCE "$STAND_IN" -Wl,-rpath,"$PWD" -o test
// run: ./test
// reports: none
// run: ./test faulty
// reports: marked
// stderr-has: 'field' is 8 x double, allocated here on the device
#include <cuda_runtime_api.h>
#include <mpi.h>
int main(int argc, char** argv) {
  double* field;
  MPI_Init(0, 0);
  cudaMalloc((void**)&field, 8 * sizeof *field);
  MPI_Bcast(field, argc > 1 ? 9 : 8, MPI_DOUBLE, 0, MPI_COMM_SELF); // expect: buffer-overflow ":3: error"
  MPI_Bcast(field, 8, argc > 1 ? MPI_INT : MPI_DOUBLE, 0, MPI_COMM_SELF); // expect: type-mismatch ":3: error"
  if (argc > 1) cudaFree(field);
  MPI_Bcast(field, 8, MPI_DOUBLE, 0, MPI_COMM_SELF); // expect: use-after-free "'field' is 8 x double"
  return MPI_Finalize();
}
