// What is no evidence that the program keeps another type in a block, and what is no evidence against a call.
// on: mpich
// files: parts
// build: $TYPEART $SOURCE share.c $LIBS -o test
// run: ./test
// reports: none
// run: ./test cast
// reports: marked cast
// run: ./test struct
// reports: marked struct
// run: ./test bytes
// reports: marked bytes
// run: ./test inlined
// reports: marked inlined
// run: ./test stub
// reports: marked stub
// run: ./test characters
// reports: marked characters
#include "idioms.h"
#include <stdlib.h>

enum { N = 64 };
static double work[2 * N];

static void share_here(void* data, MPI_Datatype type) {
  MPI_Bcast(data, N, type, 0, MPI_COMM_SELF); // expect if inlined: type-mismatch "int"
}

// As Fortran calls it, with an array of any type.
void bcast_(int* buffer, MPI_Fint* type) {
  MPI_Bcast(buffer, N, MPI_Type_f2c(*type), 0, MPI_COMM_SELF); // expect if stub: type-mismatch "double"
}

void share_(int* buffer, MPI_Fint* type) {
  share(buffer, N, MPI_Type_f2c(*type));
  MPI_Barrier(MPI_COMM_SELF);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  faulty = argc > 1 ? argv[1] : "";
  double* values = calloc(N, sizeof(double));
  MPI_Bcast((int*)values, N, datatype("cast", MPI_DOUBLE, MPI_INT), 0, MPI_COMM_SELF); // expect if cast: type-mismatch
  struct message message = {values, N, datatype("struct", MPI_DOUBLE, MPI_INT)};
  deliver(&message);

  int* carved = carve(4 * N);
  share_bytes((char*)carved, N, datatype("bytes", MPI_INT, MPI_FLOAT));
  share_here(carved, datatype("inlined", MPI_INT, MPI_FLOAT));
  // The loans have ended.
  share((void*)(size_t)carved, N, MPI_FLOAT);

  MPI_Fint type = MPI_Type_c2f(datatype("stub", MPI_DOUBLE, MPI_INT));
  bcast_((int*)values, &type);
  type = MPI_Type_c2f(MPI_DOUBLE);
  double* others = calloc(N, sizeof(double));
  share_((int*)others, &type);

  void* room = calloc(N, sizeof(double));
  share(room, N, MPI_INT);
  MPI_Bcast(argc > 5 ? (void*)values : (void*)carved, N, MPI_INT, 0, MPI_COMM_SELF);

  struct message pivots = {(int*)(work + N), N, MPI_INT};
  deliver(&pivots);

  int* words = calloc(8, sizeof(int));
  char* text = (char*)words;
  share(text, 10, MPI_CHAR);
  MPI_Bcast(text, 10, MPI_CHAR, 0, MPI_COMM_SELF);
  MPI_Bcast(words, 10, datatype("characters", MPI_BYTE, MPI_CHAR), 0, MPI_COMM_SELF); // expect if characters: type-mismatch
  return MPI_Finalize();
}
