// build: $TYPEART $SOURCE -lnetcdf -o test
// run: ./test
// reports: none
// run: ./test faulty
// reports: marked
#include <netcdf.h>
#include <stddef.h>
#include <stdlib.h>
#define BLOCK(T, count) ((T*)calloc(count, sizeof(T)))

int main(int argc, char** argv) {
  const int bad = argc > 1;
  int file, axes[3], height, series, label, cell, cells, scalar;
  nc_create("test.nc", NC_NETCDF4, &file);
  nc_def_dim(file, "time", NC_UNLIMITED, &axes[0]);
  nc_def_dim(file, "y", 4, &axes[1]);
  nc_def_dim(file, "x", 5, &axes[2]);
  nc_def_var(file, "height", NC_DOUBLE, 2, axes + 1, &height);
  nc_def_var(file, "series", NC_INT, 3, axes, &series);
  nc_def_var(file, "label", NC_STRING, 1, axes + 1, &label);
  nc_def_var(file, "scalar", NC_INT, 0, 0, &scalar);
  struct cell { int id; float corner[2]; double mass; };
  nc_def_compound(file, sizeof(struct cell), "cell", &cell);
  nc_insert_compound(file, cell, "id", 0, NC_INT);
  nc_insert_array_compound(file, cell, "corner", offsetof(struct cell, corner), bad ? NC_INT : NC_FLOAT, 1, (int[]){2});
  nc_insert_compound(file, cell, "mass", offsetof(struct cell, mass), NC_DOUBLE);
  nc_def_var(file, "cells", cell, 1, axes + 1, &cells);

  const size_t origin[3] = {0}, tile[2] = {2, 3};
  nc_put_var_float(file, height, BLOCK(float, 20 - bad)); // expect: buffer-overflow "20 x float"
  nc_put_var(file, height, bad ? (void*)BLOCK(float, 40) : BLOCK(double, 20)); // expect: type-mismatch
  nc_put_var1_double(file, height, tile, BLOCK(double, 1));
  if (bad) nc_put_var1_double(file, height, tile, (double*)&tile[0]); // expect: type-mismatch
  nc_put_vara_double(file, height, origin, NULL, BLOCK(double, 20 - bad)); // expect: buffer-overflow
  nc_get_vars_int(file, height, origin, tile, (ptrdiff_t[]){2, 2}, BLOCK(int, 6 - bad)); // expect: buffer-overflow
  nc_put_varm_int(file, height, origin, tile, NULL, (ptrdiff_t[]){1, 4}, BLOCK(int, 10 - bad)); // expect: buffer-overflow
  // Writing makes an unlimited dimension grow.
  nc_put_vara_int(file, series, (size_t[]){1, 0, 0}, (size_t[]){1, 4, 5}, BLOCK(int, 20 - bad)); // expect: buffer-overflow
  nc_put_var_int(file, series, BLOCK(int, 40 - bad)); // expect: buffer-overflow
  nc_put_var(file, cells, BLOCK(struct cell, 4)); // expect: type-mismatch "member 'corner[0]'"
  nc_put_var_string(file, label, (const char*[]){"a", "b", "c", "d"});
  nc_put_vara_int(file, scalar, NULL, NULL, &(int){1});
  size_t* counts = BLOCK(size_t, 3 - bad);
  if (bad) nc_get_vara_int(file, height, origin, (size_t*)(int[]){9, 9, 9, 9}, NULL); // expect: type-mismatch "'count'"
  nc_get_vara_int(file, series, origin, counts, NULL); // expect: buffer-overflow "'count'"

  nc_put_att(file, height, "range", bad ? NC_FLOAT : NC_DOUBLE, 2, BLOCK(double, 2)); // expect: type-mismatch
  nc_get_att_float(file, height, "range", BLOCK(float, 2 - bad)); // expect: buffer-overflow
  nc_put_att_text(file, NC_GLOBAL, "title", 5 + bad, BLOCK(char, 5)); // expect: buffer-overflow
  nc_put_att_text(file, height, "unit", 6 + bad, "metre"); // expect: buffer-overflow "literal has only 6 bytes"
  nc_get_att(file, NC_GLOBAL, "title", BLOCK(char, 5)); // expect: buffer-overflow

  // NetCDF refuses these, and touches nothing.
  int few[1], refused = 0;
  refused += nc_get_vara_int(file, height, origin, (size_t[]){5, 5}, few) != NC_NOERR;
  refused += nc_get_vara_int(file, series, (size_t[]){2, 0, 0}, (size_t[]){1, 4, 5}, few) != NC_NOERR;
  refused += nc_get_vars_int(file, height, origin, tile, (ptrdiff_t[]){0, 1}, few) != NC_NOERR;
  refused += nc_get_var_text(file, height, (char*)few) != NC_NOERR;
  refused += nc_get_var_double(file, 99, (double*)few) != NC_NOERR;
  refused += nc_get_att_double(file, NC_GLOBAL, "title", (double*)few) != NC_NOERR;
  refused += nc_get_att_double(file, NC_GLOBAL, "absent", (double*)few) != NC_NOERR;
  return nc_close(file) || refused != 7;
}
