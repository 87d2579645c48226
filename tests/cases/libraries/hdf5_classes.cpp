// HDF5's C++ interface is a prebuilt library, and the data is in containers.
// build: $TYPEART $SOURCE $(pkg-config --cflags --libs hdf5-serial) -lhdf5_cpp -o test
// run: ./test
// reports: none
// run: ./test faulty
// reports: marked
#include <H5Cpp.h>
#include <array>
#include <memory_resource>
#include <string>
#include <vector>
using namespace H5;

int main(int argc, char**) {
  const bool bad = argc > 1;
  H5File file("test.h5", H5F_ACC_TRUNC);
  const hsize_t six = 6;
  DataSet set = file.createDataSet("set", PredType::NATIVE_DOUBLE, DataSpace(1, &six));
  std::vector<double> values(6);
  set.write(values.data(), bad ? PredType::NATIVE_FLOAT : PredType::NATIVE_DOUBLE); // expect: type-mismatch "H5::DataSet::write"

  std::vector<double> reserved;
  reserved.reserve(6);
  reserved.resize(bad ? 0 : 6);
  set.read(reserved.data(), PredType::NATIVE_DOUBLE); // expect: buffer-overflow "the vector's size is 0"

  // The pool is bytes, so only the pointer has a type.
  alignas(8) std::array<char, 256> storage;
  std::pmr::monotonic_buffer_resource pool(storage.data(), storage.size());
  std::pmr::vector<long> pooled(6, &pool);
  set.read(pooled.data(), bad ? PredType::NATIVE_DOUBLE : PredType::NATIVE_LONG); // expect: type-mismatch

  Attribute origin = set.createAttribute("origin", PredType::NATIVE_INT, DataSpace(1, &six));
  std::vector<int> cells(bad ? 5 : 6);
  origin.write(PredType::NATIVE_INT, cells.data()); // expect: buffer-overflow

  // These overloads take the string itself, and not a buffer.
  const StrType text(PredType::C_S1, 200);
  std::string title(199, 'x');
  file.createDataSet("title", text, DataSpace()).write(title, text);
  set.createAttribute("title", text, DataSpace()).read(text, title);
}
