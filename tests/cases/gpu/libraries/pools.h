// Just enough of Umpire and of RMM to stand for them. Both take their memory from pool.c, which a plain compiler builds.
#pragma once
#include <cstddef>

extern "C" void* pool_take(size_t bytes);
extern "C" void pool_give(void* piece);

namespace umpire {
struct Allocator {
  void* allocate(size_t bytes) { return pool_take(bytes); }
  void deallocate(void* piece) { pool_give(piece); }
};
} // namespace umpire

namespace rmm {
template <class T> class device_uvector {
  void* _data;
  size_t _size, _capacity;

public:
  device_uvector(size_t count, void* stream) : _data(pool_take(count * sizeof(T))), _size(count * sizeof(T)), _capacity(_size) {}
  ~device_uvector() { pool_give(_data); }
  void resize(size_t count, void* stream) {
    _size = count * sizeof(T);
    if (_size <= _capacity) return;
    void* larger = pool_take(_capacity = _size);
    pool_give(_data);
    _data = larger;
  }
  T* data() { return static_cast<T*>(_data); }
};
} // namespace rmm
