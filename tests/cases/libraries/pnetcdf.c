// on: openmpi
// build: $TYPEART $SOURCE -lpnetcdf -o test
// run: ranks ./test
// reports: none
// run: ranks ./test faulty
// reports: marked
#include <mpi.h>
#include <pnetcdf.h>
#include <stdlib.h>
#define BLOCK(T, count) ((T*)calloc(count, sizeof(T)))

int main(int argc, char** argv) {
  int rank, file, axes[2], height, request;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const int bad = argc > 1;
  ncmpi_create(MPI_COMM_WORLD, "test.nc", NC_CLOBBER, MPI_INFO_NULL, &file);
  ncmpi_def_dim(file, "y", 2, &axes[0]);
  ncmpi_def_dim(file, "x", 6, &axes[1]);
  ncmpi_def_var(file, "height", NC_DOUBLE, 2, axes, &height);
  ncmpi_put_att_int(file, height, "range", NC_INT, 2, BLOCK(int, 2 - bad)); // expect: buffer-overflow
  ncmpi_enddef(file);
  MPI_Offset start[2] = {rank, 0}, count[2] = {1, 6}, *starts[1] = {start}, *counts[1] = {count};
  ncmpi_put_vara_float_all(file, height, start, count, BLOCK(float, 6 - bad)); // expect: buffer-overflow
  ncmpi_put_varn_float_all(file, height, 1, starts, counts, BLOCK(float, 6 - bad)); // expect: buffer-overflow
  ncmpi_put_vara_all(file, height, start, count, BLOCK(float, 6), -1, bad ? MPI_INT : MPI_FLOAT); // expect: type-mismatch
  ncmpi_put_vara_all(file, height, start, count, BLOCK(double, 6), 0, MPI_DATATYPE_NULL);
  ncmpi_iput_vara_int(file, height, start, count, BLOCK(int, 6 - bad), &request); // expect: buffer-overflow
  ncmpi_wait_all(file, 1, &request, NULL);
  ncmpi_get_var_float_all(file, height, BLOCK(float, 12));
  const int status = ncmpi_get_vara_float_all(file, height, start, (MPI_Offset[]){1, 7}, BLOCK(float, 1));
  ncmpi_close(file);
  return MPI_Finalize() || status != NC_EEDGE;
}
