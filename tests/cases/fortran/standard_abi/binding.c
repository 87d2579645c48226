// A Fortran binding over the standard ABI of MPI 5, which MPICH 5.0 does not ship. IN_PLACE is its COMMON block for MPI_IN_PLACE.
#include <mpi.h>

int IN_PLACE[2];

void mpi_init_(int* status) { *status = PMPI_Init(0, 0); }

void mpi_finalize_(int* status) { *status = PMPI_Finalize(); }

void constants_(int* world, int* integer, int* real) {
  *world = PMPI_Comm_toint(MPI_COMM_WORLD);
  *integer = PMPI_Type_toint(MPI_INT);
  *real = PMPI_Type_toint(MPI_FLOAT);
}

void mpi_type_contiguous_(int* count, int* old, int* result, int* status) {
  MPI_Datatype type;
  *status = PMPI_Type_contiguous(*count, PMPI_Type_fromint(*old), &type);
  PMPI_Type_commit(&type);
  *result = PMPI_Type_toint(type);
}

void mpi_allgather_(void* from, int* count, int* type, void* to, int* each, int* other, int* comm, int* status) {
  *status = PMPI_Allgather(from == IN_PLACE + 1 ? MPI_IN_PLACE : from, *count, PMPI_Type_fromint(*type), to, *each,
                           PMPI_Type_fromint(*other), PMPI_Comm_fromint(*comm));
}
