// variant: -O2 -g -std=c++17
// run: ./test
// passes: 1
#include "check.h"
#include <deque>
#include <list>
#include <map>
#include <memory>
#include <memory_resource>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <valarray>
#include <vector>

struct Particle { int id; double position[3]; };

template <class T> struct Aligned {
  using value_type = T;
  Aligned() = default;
  template <class U> Aligned(const Aligned<U>&) {}
  T* allocate(size_t count) {
    void* block = nullptr;
    if (posix_memalign(&block, 64, count * sizeof(T))) throw std::bad_alloc();
    return static_cast<T*>(block);
  }
  void deallocate(T* block, size_t) { free(block); }
  bool operator==(const Aligned&) const { return true; }
};

int main() {
  std::vector<float> grown;
  for (size_t i = 0; i < ten; i++) grown.push_back(1);
  HOLDS(grown.data(), "16 x float");
  volatile auto old = uintptr_t(grown.data());
  grown.reserve(1000);
  HOLDS(old, "unknown");
  std::vector<std::vector<int>> rows(3, std::vector<int>(ten));
  HOLDS(rows[2].data(), "10 x int");
  std::vector<double, Aligned<double>> aligned(ten);
  HOLDS(aligned.data(), "10 x double");
  std::valarray<long> values(ten);
  HOLDS(&values[1], "9 x long int");
  std::deque<double> deque(ten);
  HOLDS(&deque[0], "64 x double");
  std::list<Particle> list(1);
  HOLDS(&list.front(), "1 x Particle");
  HOLDS(list.front().position, "3 x double");
  std::map<int, Particle> map;
  HOLDS(&map[1], "1 x Particle");
  std::set<short> set{1};
  HOLDS(&*set.begin(), "1 x short");
  std::unordered_map<int, double> hashed;
  HOLDS(&hashed[1], "1 x double");
  HOLDS(std::make_unique<Particle>().get(), "1 x Particle");
  HOLDS(std::make_shared<Particle>()->position + 1, "2 x double");
  HOLDS(std::make_shared<Particle>().get(), "1 x Particle");
#if __cplusplus >= 202002L
  HOLDS(std::make_shared_for_overwrite<double>().get(), "1 x double");
  HOLDS(std::make_shared<double[]>(ten).get(), "10 x double");
  HOLDS(std::make_shared<int[4]>().get(), "4 x int");
  HOLDS(std::make_shared<float[]>(ten - 7).get(), "3 x float");
  HOLDS(std::make_shared<short[][3]>(ten - 7).get(), "9 x short");
#endif
  auto [key, value] = std::pair<int, double>(1, 2);
  HOLDS(&value, "1 x double");
  std::aligned_storage_t<sizeof(Particle)> storage;
  HOLDS(new (&storage) Particle, "1 x Particle");
  HOLDS(std::allocate_shared<Particle>(Aligned<Particle>())->position, "3 x double");
  std::optional<Particle> maybe = Particle{};
  HOLDS(maybe->position, "3 x double");
  std::string text(100, 'a');
  HOLDS_OR_UNKNOWN(text.data(), "101 x char");

  alignas(8) unsigned char buffer[1024];
  std::pmr::monotonic_buffer_resource arena(buffer, sizeof buffer);
  std::pmr::vector<double> first(ten, &arena);
  std::pmr::vector<int> second(ten, &arena);
  HOLDS(second.data(), "944 x unsigned char");
  return done();
}
