// What HDF5 refuses is not reported, and the program sees just the errors and open objects that a plain build sees.
// build: $TYPEART $SOURCE $(pkg-config --cflags --libs hdf5-serial) -lhdf5_hl -o test
// build: $PLAIN $SOURCE $(pkg-config --cflags --libs hdf5-serial) -lhdf5_hl -o plain; ./plain >expected
// run: ./test >found; cmp expected found; grep -c 'status -1, printed 1' found
// stdout: 14
#include <hdf5.h>
#include <hdf5_hl.h>
#include <stdio.h>

static int printed;
static herr_t count_new(hid_t stack, void* data) { return printed += *(int*)data, 0; }
static herr_t count_old(void* data) { return printed += *(int*)data, 0; }

static void show(herr_t status) {
  const long errors = H5Eget_num(H5E_DEFAULT);
  printf("status %d, printed %d, %ld errors, %ld open\n", status, printed, errors, (long)H5Fget_obj_count(H5F_OBJ_ALL, H5F_OBJ_ALL));
  printed = 0;
}

int main(void) {
  hid_t file = H5Fcreate("test.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
  hid_t nine = H5Screate_simple(1, (hsize_t[]){9}, 0), eight = H5Screate_simple(1, (hsize_t[]){8}, 0), beyond = H5Scopy(nine);
  hid_t set = H5Dcreate2(file, "set", H5T_NATIVE_INT, nine, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
  hid_t closed = H5Tcopy(H5T_NATIVE_INT), compound = H5Tcreate(H5T_COMPOUND, 8);
  H5Tclose(closed);
  H5Tinsert(compound, "x", 0, H5T_NATIVE_DOUBLE);
  H5Sselect_hyperslab(beyond, H5S_SELECT_SET, (hsize_t[]){3}, 0, (hsize_t[]){9}, 0);
  int few[2] = {0}, enough[9] = {0}, one = 1;
  for (int is_old = 0; is_old < 2; is_old++) {
    if (is_old) H5Eset_auto1(count_old, &one);
    else H5Eset_auto2(H5E_DEFAULT, count_new, &one);
    show(H5Dwrite(set, closed, H5S_ALL, H5S_ALL, H5P_DEFAULT, few));
    show(H5Dwrite(file, H5T_NATIVE_INT, nine, nine, H5P_DEFAULT, few));
    show(H5Dwrite(set, H5T_NATIVE_INT, eight, H5S_ALL, H5P_DEFAULT, few));
    show(H5Dwrite(set, H5T_NATIVE_INT, beyond, H5S_ALL, H5P_DEFAULT, few));
    show(H5Dwrite(set, compound, H5S_ALL, H5S_ALL, H5P_DEFAULT, few));
    show(H5Dwrite(set, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, NULL));
    show(H5LTread_dataset_int(file, "absent", few));
    show(H5Dwrite(set, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, enough));
    show(H5LTread_dataset_int(file, "set", enough));
  }
}
