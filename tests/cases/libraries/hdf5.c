// Memory types and selections of HDF5. What the faulty run writes beyond a block lands in the allocator's padding.
// build: $TYPEART $SOURCE $(pkg-config --cflags --libs hdf5-serial) -lhdf5_hl -o test
// build: $TYPEART $SOURCE $(pkg-config --cflags --libs-only-L hdf5-serial) -l:libhdf5_hl.a -l:libhdf5.a -lcrypto -lcurl -lsz -lz -lm -o static
// run: ./static faulty
// reports: marked
// run: ./test
// reports: none
// run: ./test faulty
// reports: marked
#include <hdf5.h>
#include <hdf5_hl.h>
#include <stdlib.h>

static int bad;
static hid_t file;

#define BLOCK(T, count) ((T*)calloc(count, sizeof(T)))

static hid_t space(int rank, hsize_t rows, hsize_t columns) { return H5Screate_simple(rank, (hsize_t[]){rows, columns}, 0); }
static hid_t dataset(hid_t type, hid_t shape) { return H5Dcreate_anon(file, type, shape, H5P_DEFAULT, H5P_DEFAULT); }
static void save(hid_t set, hid_t type, const void* data) {
  H5Dwrite(set, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, data); // expect: type-mismatch "6 x float" "holds double"
}

static void plain(void) {
  double* field = BLOCK(double, 6);
  save(dataset(H5T_IEEE_F32LE, space(2, 2, 3)), bad ? H5T_NATIVE_FLOAT : H5T_NATIVE_DOUBLE, field);
  hid_t set = dataset(H5T_NATIVE_DOUBLE, space(1, 6 + bad, 0));
  H5Dwrite(set, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, field); // expect: buffer-overflow "48 of the 56 bytes"
  unsigned* ids = BLOCK(unsigned, 7);
  H5Dread(set, bad ? H5T_NATIVE_INT : H5T_NATIVE_UINT, H5S_ALL, H5S_ALL, H5P_DEFAULT, ids); // expect: signedness
  H5Dread(set, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, BLOCK(char, 56));
  double* gone = BLOCK(double, 7);
  if (bad) free(gone);
  H5Dwrite(set, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, gone); // expect: use-after-free
}

static void selections(void) {
  double* tile = BLOCK(double, 3 * 5 + 3);
  hid_t whole = space(2, 4, 5), six = dataset(H5T_NATIVE_DOUBLE, space(1, 6, 0));
  H5Sselect_hyperslab(whole, H5S_SELECT_SET, (hsize_t[]){2, bad}, 0, (hsize_t[]){2, 3}, 0);
  H5Dwrite(six, H5T_NATIVE_DOUBLE, whole, H5S_ALL, H5P_DEFAULT, tile); // expect: buffer-overflow "8 x double" "from element 11 on"

  // With H5S_ALL for the memory, the file's selection is taken there too.
  H5Dwrite(dataset(H5T_NATIVE_DOUBLE, whole), H5T_NATIVE_DOUBLE, H5S_ALL, whole, H5P_DEFAULT, tile); // expect: buffer-overflow

  H5Sselect_hyperslab(whole, H5S_SELECT_SET, (hsize_t[]){0, 0}, 0, (hsize_t[]){2, 3}, 0);
  H5Soffset_simple(whole, (hssize_t[]){2, bad});
  H5Dwrite(six, H5T_NATIVE_DOUBLE, whole, H5S_ALL, H5P_DEFAULT, tile); // expect: buffer-overflow

  // The corner of the box around these blocks is not selected, and lies outside the buffer.
  whole = space(2, 4, 5);
  H5Sselect_hyperslab(whole, H5S_SELECT_SET, (hsize_t[]){0, 1}, 0, (hsize_t[]){1, 4}, 0);
  H5Sselect_hyperslab(whole, H5S_SELECT_OR, (hsize_t[]){3, 1 + bad}, 0, (hsize_t[]){1, 2}, 0);
  H5Dwrite(six, H5T_NATIVE_DOUBLE, whole, H5S_ALL, H5P_DEFAULT, tile); // expect: buffer-overflow
  H5Sselect_elements(whole, H5S_SELECT_SET, 6, (hsize_t[]){3, 2 + bad, 0, 4, 1, 1, 2, 2, 0, 0, 1, 4});
  H5Dwrite(six, H5T_NATIVE_DOUBLE, whole, H5S_ALL, H5P_DEFAULT, tile); // expect: buffer-overflow

  struct sample { double value; long id; }* samples = BLOCK(struct sample, 6);
  hid_t every_second = space(1, 12, 0);
  H5Sselect_hyperslab(every_second, H5S_SELECT_SET, (hsize_t[]){bad}, (hsize_t[]){2}, (hsize_t[]){6}, 0);
  H5Dwrite(six, H5T_NATIVE_DOUBLE, every_second, H5S_ALL, H5P_DEFAULT, samples); // expect: type-mismatch "member 'id'"

  hid_t none = space(1, 6, 0);
  H5Sselect_none(none);
  H5Dwrite(six, H5T_NATIVE_INT, none, none, H5P_DEFAULT, tile);
}

static void write_one(hid_t type, hid_t memory_type, const void* data) {
  H5Dwrite(dataset(type, space(1, 2, 0)), memory_type, H5S_ALL, H5S_ALL, H5P_DEFAULT, data);
}

static void types(void) {
  enum phase { SOLID, LIQUID };
  struct cell { char name[6]; enum phase phase; float corner[3]; struct { short level; double mass; } inner; char* note; hvl_t links; };
  struct cell* cells = BLOCK(struct cell, 2);
  hid_t name = H5Tcopy(H5T_C_S1), note = H5Tcopy(H5T_C_S1), phase = H5Tenum_create(H5T_NATIVE_INT);
  H5Tset_size(name, 6);
  H5Tset_size(note, H5T_VARIABLE);
  H5Tenum_insert(phase, "solid", &(enum phase){SOLID});
  hid_t inner = H5Tcreate(H5T_COMPOUND, sizeof cells->inner), cell = H5Tcreate(H5T_COMPOUND, sizeof *cells);
  H5Tinsert(inner, "level", 0, H5T_NATIVE_SHORT);
  H5Tinsert(inner, "mass", 8, bad ? H5T_NATIVE_LONG : H5T_NATIVE_DOUBLE);
  H5Tinsert(cell, "note", HOFFSET(struct cell, note), note);
  H5Tinsert(cell, "name", HOFFSET(struct cell, name), name);
  H5Tinsert(cell, "phase", HOFFSET(struct cell, phase), phase);
  H5Tinsert(cell, "corner", HOFFSET(struct cell, corner), H5Tarray_create2(H5T_NATIVE_FLOAT, 1, (hsize_t[]){3}));
  H5Tinsert(cell, "inner", HOFFSET(struct cell, inner), inner);
  H5Tinsert(cell, "links", HOFFSET(struct cell, links), H5Tvlen_create(H5T_NATIVE_INT));
  hid_t two = space(1, 2, 0);
  H5Dwrite(dataset(cell, two), cell, H5S_ALL, H5S_ALL, H5P_DEFAULT, cells); // expect: type-mismatch "member 'inner.mass'"

  // One member is read into an array of its own.
  hid_t corner = H5Tcreate(H5T_COMPOUND, 12);
  H5Tinsert(corner, "corner", 0, H5Tarray_create2(H5T_NATIVE_FLOAT, 1, (hsize_t[]){3}));
  write_one(cell, corner, BLOCK(float, 6));

  hid_t triple = H5Tarray_create2(H5T_NATIVE_INT, 1, (hsize_t[]){3});
  H5Dwrite(dataset(triple, two), triple, H5S_ALL, H5S_ALL, H5P_DEFAULT, BLOCK(int, 6 - bad)); // expect: buffer-overflow

  const char* names[2] = {"argon", "neon"};
  H5Tset_size(name, 8);
  hid_t text = bad ? name : note;
  H5Dwrite(dataset(text, two), text, H5S_ALL, H5S_ALL, H5P_DEFAULT, names); // expect: type-mismatch "fixed-length string"
  char unit[16];
  hid_t title = dataset(note, space(1, 1, 0));
  H5Dread(title, note, H5S_ALL, H5S_ALL, H5P_DEFAULT, BLOCK(char, 8));
  if (bad) H5Dread(title, note, H5S_ALL, H5S_ALL, H5P_DEFAULT, unit); // expect: type-mismatch "1 x char*"
  write_one(name, name, (char[2][8]){"argon", "neon"});
}

static void attributes_and_lite(void) {
  hid_t steps = H5Acreate2(file, "steps", H5T_NATIVE_LONG, space(1, 3, 0), H5P_DEFAULT, H5P_DEFAULT);
  H5Awrite(steps, H5T_NATIVE_INT, BLOCK(int, 3 - bad)); // expect: buffer-overflow
  H5Aread(steps, bad ? H5T_NATIVE_FLOAT : H5T_NATIVE_INT, BLOCK(int, 3)); // expect: type-mismatch
  H5LTget_attribute_int(file, ".", "steps", BLOCK(int, 3 - bad)); // expect: buffer-overflow
  H5LTset_attribute_float(file, ".", "origin", BLOCK(float, 3), 3 + bad); // expect: buffer-overflow
  H5LTset_attribute_string(file, ".", "unit", "metre");
  H5LTget_attribute_string(file, ".", "unit", BLOCK(char, 6 - bad)); // expect: buffer-overflow "5 of the 6 bytes"
  hsize_t shape[2] = {2, 3};
  H5LTmake_dataset(file, "a", 2, shape, bad ? H5T_NATIVE_INT : H5T_NATIVE_FLOAT, BLOCK(float, 6)); // expect: type-mismatch
  H5LTread_dataset_float(file, "a", BLOCK(float, 6 - bad)); // expect: buffer-overflow
}

int main(int argc, char** argv) {
  bad = argc > 1;
  file = H5Fcreate("test.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
  plain();
  selections();
  types();
  attributes_and_lite();
  return H5Fclose(file);
}
