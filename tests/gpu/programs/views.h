// Arrays that lie behind a header in an untyped block, and get their type from a later conversion.
#include <memory>

struct Storage {
  void* block;
  explicit Storage(size_t bytes) { OK(GPU(Malloc)(&block, 128 + bytes)); }
  static Storage* make(size_t bytes) { return new Storage(bytes); }
  void* data() const { return static_cast<char*>(block) + 128; }
  char* characters() const { return static_cast<char*>(block) + 128; }
};

template <class T> struct Counted {
  std::shared_ptr<Storage> storage;
  T* items;
  explicit Counted(size_t count)
      : storage(std::make_shared<Storage>(count * sizeof(T))), items(static_cast<T*>(storage->data())) {}
};

// The ways in which a constructor may come by its elements.
template <class T> struct Ways {
  T *by_variable, *by_characters, *by_offset, *by_size, *by_allocator;
  explicit Ways(size_t count) {
    void* untyped = Storage::make(count * sizeof(T))->data();
    by_variable = (T*)untyped;
    by_characters = reinterpret_cast<T*>(Storage(count * sizeof(T)).characters());
    by_offset = (T*)((char*)Storage::make(count * sizeof(T))->block + 128);
    size_t bytes = count * sizeof(T);
    by_size = (T*)std::make_shared<Storage>(bytes)->data();
    if (GPU(Malloc)(&untyped, 128 + count * sizeof(T))) exit(1);
    by_allocator = (T*)((char*)untyped + 128);
  }
};

struct Halves {
  double* first;
  float* rest;
  explicit Halves(size_t count) {
    Storage storage(2 * count * sizeof(double));
    first = (double*)storage.characters();
    rest = (float*)(storage.characters() + count * sizeof(double));
  }
};

struct Workspace {
  void* elements = nullptr;
  void reserve(size_t bytes) { elements = elements ? elements : Storage(bytes).data(); }
};

// A buffer that holds one type after another.
static void workspaces() {
  struct { double* kept; } user;
  Workspace work;
  work.reserve(10 * sizeof(double));
  user.kept = (double*)work.elements;
  second<<<1, 1>>>(0, 0, user.kept);
  floats_in<<<1, 1>>>((float*)work.elements);
  Storage scratch(10 * sizeof(double));
  double* doubles = (double*)scratch.data();
  second<<<1, 1>>>(0, 0, doubles);
  floats_in<<<1, 1>>>(carried((float*)scratch.data()));
  floats_in<<<1, 1>>>(Halves(10).rest);

  // A size that has nothing to do with the pointer.
  struct Tally { explicit Tally(size_t) {} };
  work.elements = new double[10];
  Tally tally(10 * sizeof(float));
  float* wrong = (float*)work.elements;
  REQUIRE(holds(wrong, "double", 10, TYPEART_SPACE_HOST));
}

static void views() {
  workspaces();
  const Ways<double> ways(7);
  for (double* items : {ways.by_variable, ways.by_characters, ways.by_offset, ways.by_size, ways.by_allocator})
    REQUIRE(holds(items, "double", 7, TYPEART_SPACE_GLOBAL));
  const size_t bytes = 30 * sizeof(double);
  double* made = (double*)Storage::make(bytes)->data();
  Storage local(20 * sizeof(float));
  float* floats = static_cast<float*>(local.data());
  Counted<Cell> cells(5);
  REQUIRE(holds(made, "double", 30, TYPEART_SPACE_GLOBAL) && holds(floats, "float", 20, TYPEART_SPACE_GLOBAL));
  REQUIRE(holds(cells.items + 1, "Cell", 4, TYPEART_SPACE_GLOBAL));
  floats_in<<<1, 1>>>(OR((float*)ways.by_offset, floats)); // expect: type-mismatch "is 7 x double"
  Storage single(6 * sizeof(double));
  double* only = (double*)single.data();
  floats_in<<<1, 1>>>(OR((float*)only, floats)); // expect: type-mismatch "'only' is 6 x double"
  // The header is the program's to write.
  OK(GPU(Memset)(local.block, 0, 128 + 20 * sizeof(float)));
  // A size that is only a part of the block says nothing of the rest.
  Storage parts(4096 + 20 * sizeof(float)), unrelated(20 * sizeof(float));
  floats_in<<<1, 1>>>((float*)parts.data());
  second<<<1, 1>>>(0, 0, (double*)((char*)parts.data() + 1024));
}
