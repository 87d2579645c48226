#include <hdf5.h>

void make_objects(hid_t* dataset, hid_t* floats, hid_t* doubles, hid_t* four) {
  hid_t file = H5Fcreate("test.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT), six = H5Screate_simple(1, (hsize_t[]){6}, 0);
  *dataset = H5Dcreate2(file, "set", H5T_NATIVE_DOUBLE, six, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
  H5Sselect_hyperslab(six, H5S_SELECT_SET, (hsize_t[]){0}, 0, (hsize_t[]){4}, 0);
  *floats = H5T_NATIVE_FLOAT, *doubles = H5T_NATIVE_DOUBLE, *four = six;
}
