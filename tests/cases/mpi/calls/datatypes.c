#include "calls.h"
#include <complex.h>
#include <stdbool.h>
#include <wchar.h>

struct cell { short kind; double centre[2]; float volume; };

static MPI_Datatype last;

/* Frees the datatype that it made before, so that MPI reuses handles all the time. */
static MPI_Datatype ready(MPI_Datatype type) {
  if (last) MPI_Type_free(&last);
  MPI_Type_commit(&type);
  return last = type;
}

void datatypes(void) {
  MPI_Datatype type, inner;
  struct cell* cells = NEW(struct cell, 3);
  int lengths[] = {1, 2, 1};
  MPI_Aint offsets[] = {offsetof(struct cell, kind), offsetof(struct cell, centre), offsetof(struct cell, volume)};
  MPI_Type_create_struct(3, lengths, offsets, (MPI_Datatype[]){MPI_SHORT, MPI_DOUBLE, OR(MPI_INT, MPI_FLOAT)}, &type);
  USE(cells, 3, ready(type)); // expect: type-mismatch
  MPI_Type_create_struct(3, lengths, offsets, (MPI_Datatype[]){MPI_SHORT, MPI_DOUBLE, MPI_FLOAT}, &type);
  USE(cells, OR(4, 3), ready(type)); // expect: buffer-overflow
  MPI_Type_create_resized(MPI_FLOAT, 0, OR(sizeof(float), sizeof *cells), &type);
  USE(&cells->volume, 3, ready(type)); // expect: type-mismatch

  double* field = NEW(double, 16);
  MPI_Type_vector(4, 1, -4, MPI_DOUBLE, &type);
  USE(field + OR(11, 12), 1, ready(type)); // expect: buffer-overflow
  MPI_Type_create_hvector(3, 1, OR(12, 16), MPI_DOUBLE, &type);
  USE(field, 1, ready(type)); // expect: type-mismatch
  MPI_Type_indexed(2, lengths, (int[]){0, OR(40, 14)}, MPI_DOUBLE, &type);
  USE(field, 1, ready(type)); // expect: buffer-overflow
  /* An address that is taken of known memory makes no unknown memory a part of a datatype. */
  MPI_Get_address(cells, &offsets[0]);
  MPI_Type_create_hindexed_block(2, 1, (MPI_Aint[]){0, OR(128, 120)}, MPI_DOUBLE, &type);
  USE(field, 1, ready(type)); // expect: buffer-overflow

  MPI_Type_dup(OR(MPI_LONG, MPI_DOUBLE), &type);
  for (int level = 0; level < 300; level++) {
    MPI_Type_contiguous(1, inner = type, &type);
    MPI_Type_free(&inner);
  }
  USE(field, 16, ready(type)); // expect: type-mismatch

  MPI_Type_contiguous(2, MPI_DOUBLE, &type);
  MPI_Type_commit(&type);
  USE(field, 1, type);
  plain_replace(&type, MPI_INT);
  USE(OR((void*)field, NEW(int, 2)), 1, type); // expect: type-mismatch
  MPI_Type_free(&type);

  /* Separate variables in one datatype, from MPI_BOTTOM and from the first of them. */
  static int steps;
  double limits[2];
  MPI_Aint addresses[3];
  MPI_Get_address(&steps, &addresses[0]);
  MPI_Get_address(limits, &addresses[1]);
  MPI_Get_address(unknown(), &addresses[2]);
  MPI_Type_create_struct(3, lengths, addresses, (MPI_Datatype[]){MPI_INT, OR(MPI_FLOAT, MPI_DOUBLE), MPI_INT}, &type);
  USE(MPI_BOTTOM, 1, ready(type)); // expect: type-mismatch
  MPI_Aint distances[] = {addresses[0] - addresses[1], 0, addresses[2] - addresses[1]};
  MPI_Type_create_struct(3, (int[]){OR(2, 1), 2, 1}, distances, (MPI_Datatype[]){MPI_INT, MPI_DOUBLE, MPI_INT}, &type);
  USE(limits, 1, ready(type)); // expect: buffer-overflow
}

/* Displacements in elements that lead from one row of a matrix to the others. */
void rows(void) {
  double* row[3];
  for (int i = 0; i < 3; i++) row[i] = NEW(double, 4);
  double* stranger = NEW(double, 4);
  int lengths[] = {1, 1, 1}, at[] = {0, row[1] - row[0], row[2] - row[0]};
  MPI_Datatype type, column;
  MPI_Type_indexed(3, lengths, at, OR(MPI_LONG, MPI_DOUBLE), &type);
  USE(row[0] + 3, 1, ready(type)); // expect: type-mismatch
  MPI_Type_create_indexed_block(3, 1, at, MPI_DOUBLE, &column);
  MPI_Type_create_resized(column, 0, sizeof(double), &type);
  USE(row[0], OR(5, 4), ready(type)); // expect: buffer-overflow
  MPI_Type_indexed(2, lengths, (int[]){0, stranger - row[0]}, MPI_DOUBLE, &type);
  USE(row[0] + OR(4, 3), 1, ready(type)); // expect: buffer-overflow
  static double left[4], right[4];
  MPI_Type_vector(2, OR(5, 4), right - left, MPI_DOUBLE, &type);
  USE(left, 1, ready(type)); // expect: buffer-overflow
  MPI_Allgatherv(stranger, 2, MPI_DOUBLE, left + 1, (int[]){2, 2}, (int[]){0, right - left}, MPI_DOUBLE, WORLD);
  MPI_Allgatherv(stranger, 2, MPI_DOUBLE, row[0] + OR(3, 2), (int[]){2, 2}, at, MPI_DOUBLE, WORLD); // expect: buffer-overflow
  MPI_Type_free(&column);
  MPI_Type_free(&last);
}

void memory(void) {
  struct { float value; int index; } best[2] = {{0}};
  USE(best, 2, OR(MPI_2INT, MPI_FLOAT_INT)); // expect: type-mismatch
  struct { short value; int index; } small = {0};
  USE(&small, 1, MPI_SHORT_INT);
  double complex waves[2] = {0};
  USE(waves, 4, OR(MPI_FLOAT, MPI_DOUBLE)); // expect: type-mismatch
  USE(NEW(double, 4), 2, MPI_C_DOUBLE_COMPLEX);
  bool flags[4] = {0};
  USE(flags, 1, OR(MPI_INT, MPI_C_BOOL)); // expect: type-mismatch
  enum { RED, GREEN } colour = RED;
  USE(&colour, 1, MPI_INT);
  USE(&colour, 1, OR(MPI_FLOAT, MPI_UNSIGNED)); // expect: type-mismatch
  union { int whole[2]; double real; } either = {{0}};
  USE(&either, 2, MPI_INT);
  USE(&either, 1, OR(MPI_LONG, MPI_DOUBLE)); // expect: type-mismatch
  wchar_t text[2] = {0};
  USE(text, 2, MPI_WCHAR);
  struct { unsigned low : 4, high : 28; } bits = {0};
  USE(&bits, 1, MPI_INT);

  long* numbers = NEW(long, 4);
  USE(&numbers, 1, OR(MPI_LONG, MPI_AINT)); // expect: type-mismatch
  USE(numbers, OR(4, 4 * sizeof(long)), MPI_CHAR); // expect: type-mismatch
  USE(numbers, OR(33, 31), MPI_BYTE); // expect: buffer-overflow
  USE(numbers, 4, MPI_INT64_T);
  long* exact = calloc(3, sizeof *exact);
  USE(exact + OR(3, 2), 1, MPI_LONG); // expect: buffer-overflow
  USE(exact - OR(1, 0), 2, MPI_LONG); // expect: buffer-overflow
  static float table[4];
  float grid[2][4] = {{0}};
  USE(grid[OR(2, 1)], 4, MPI_FLOAT); // expect: buffer-overflow
  if (faulty) USE(table + 4, 1, MPI_FLOAT); // expect: buffer-overflow
  USE(table + 4, 0, MPI_FLOAT);
  max_align_t aligned[2];
  USE(aligned, 4, MPI_DOUBLE);
  _Alignas(double) char storage[32];
  USE(storage + 8, OR(4, 3), MPI_DOUBLE); // expect: buffer-overflow

  struct packet { int length; float samples[]; }* packet = calloc(1, sizeof *packet + 6 * sizeof(float));
  USE(packet->samples, OR(7, 6), MPI_FLOAT); // expect: buffer-overflow
  volatile size_t bytes = 4 * sizeof(double) + 4 * sizeof(int);
  double* carved = malloc(bytes);
  USE((int*)(carved + 4), 4, MPI_INT);
  double* work = NEW(double, 8);
  int* pivots = (int*)(work + 4);
  if (faulty) USE(work + 4, 8, MPI_INT); // expect: type-mismatch
  USE((int*)(work + 4), 8, MPI_INT);
  USE(pivots, OR(9, 8), MPI_INT); // expect: buffer-overflow
  USE(pivots, 4, OR(MPI_LONG, MPI_INT)); // expect: type-mismatch
}
