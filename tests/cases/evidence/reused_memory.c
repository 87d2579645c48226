// Memory that a program uses for another type on purpose is judged by the pointer that it passes.
// on: mpich
// files: parts
// build: $TYPEART $SOURCE share.c $LIBS -o test
// run: ./test
// reports: none
// run: ./test direct
// reports: marked direct
// run: ./test wrapper
// reports: marked wrapper
#include "idioms.h"
#include <stdlib.h>

enum { N = 64 };

static int* in_work_array(void) {
  double* work = calloc(3 * N, sizeof(double));
  return (int*)(work + N);
}

struct chunk {
  struct chunk* next;
};
struct list {
  struct chunk* head;
  size_t size;
} list = {0, N * sizeof(double)};

void* take(struct list* from) {
  struct chunk* chunk = from->head;
  if (chunk)
    from->head = chunk->next;
  else
    chunk = malloc(from->size);
  return chunk;
}

static float* from_pool(void) {
  double* first = malloc(N * sizeof(double));
  struct chunk* returned = (struct chunk*)first;
  returned->next = list.head;
  list.head = returned;
  return take(&list);
}

static float* in_words(void) {
  long* words = calloc(N, sizeof(long));
  return (float*)words;
}

static int* behind_doubles(void) {
  double* values = malloc(N * (sizeof(double) + sizeof(int)));
  return (int*)(values + N);
}

static int* resized(void) {
  float* before = calloc(N, sizeof(float));
  return realloc(before, 2 * N * sizeof(int));
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  faulty = argc > 1 ? argv[1] : "";
  EACH_WAY(int, in_work_array(), N, MPI_INT, MPI_FLOAT);      // expect if direct: type-mismatch "int"
  EACH_WAY(double, take(&list), N, MPI_DOUBLE, MPI_FLOAT);    // expect if direct: type-mismatch "double"
  EACH_WAY(float, from_pool(), N, MPI_FLOAT, MPI_INT);        // expect if direct: type-mismatch "float"
  EACH_WAY(float, in_words(), N, MPI_FLOAT, MPI_INT);         // expect if direct: type-mismatch "float"
  EACH_WAY(int, behind_doubles(), N, MPI_INT, MPI_FLOAT);     // expect if direct: type-mismatch "int"
  EACH_WAY(int, resized(), N, MPI_INT, MPI_FLOAT);            // expect if direct: type-mismatch "int"
  EACH_WAY(double, carve(8 * N), N, MPI_DOUBLE, MPI_INT64_T); // expect if direct: type-mismatch "double"
  return MPI_Finalize();
}
