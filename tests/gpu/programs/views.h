// Arrays that lie behind a header in an untyped block, and get their type from a later conversion.
#include <memory>

struct Storage {
  void* block;
  explicit Storage(size_t bytes) { OK(GPU(Malloc)(&block, 128 + bytes)); }
  static Storage* make(size_t bytes) { return new Storage(bytes); }
  void* data() const { return static_cast<char*>(block) + 128; }
};

template <class T> struct Counted {
  std::shared_ptr<Storage> storage;
  T* items;
  explicit Counted(size_t count)
      : storage(std::make_shared<Storage>(count * sizeof(T))), items(static_cast<T*>(storage->data())) {}
};

struct Buffer {
  void* elements;
  void reserve(int bytes) { elements = Storage(bytes).data(); }
};

static void views() {
  Buffer buffer;
  buffer.reserve(9 * sizeof(int));
  REQUIRE(holds((int*)buffer.elements, "int", 9, TYPEART_SPACE_GLOBAL));
  const size_t bytes = 30 * sizeof(double);
  double* made = (double*)Storage::make(bytes)->data();
  Storage local(20 * sizeof(float));
  float* floats = static_cast<float*>(local.data());
  Counted<Cell> cells(5);
  REQUIRE(holds(made, "double", 30, TYPEART_SPACE_GLOBAL) && holds(floats, "float", 20, TYPEART_SPACE_GLOBAL));
  REQUIRE(holds(cells.items + 1, "Cell", 4, TYPEART_SPACE_GLOBAL));
  floats_in<<<1, 1>>>(OR((float*)made, floats)); // expect: type-mismatch "'made' is 30 x double"
  // The header is the program's to write.
  OK(GPU(Memset)(local.block, 0, 128 + 20 * sizeof(float)));
  // A size that is only a part of the block says nothing of the rest.
  Storage parts(4096 + 20 * sizeof(float)), unrelated(20 * sizeof(float));
  floats_in<<<1, 1>>>((float*)parts.data());
  second<<<1, 1>>>(0, 0, (double*)((char*)parts.data() + 1024));
}
