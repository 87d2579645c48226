// variant: -O2 -fno-builtin
// variant: -O2 -flto -fuse-ld=lld
// Debian lets only one version have OpenMP.
// build: $TYPEART -fopenmp -idirafter "$(clang-22 -print-resource-dir)/include" -L"$(llvm-config-22 --libdir)" $SOURCE -o test
// run: ./test
// passes: 1
#define _GNU_SOURCE
#include "check.h"
#include <errno.h>
#include <malloc.h>
#include <mm_malloc.h>
#include <omp.h>
#include <sys/mman.h>

#define GONE(block, release)                                                                                 \
  do {                                                                                                       \
    volatile uintptr_t address = (uintptr_t)(block);                                                         \
    release;                                                                                                 \
    HOLDS(address, "unknown");                                                                               \
  } while (0)

static void* map(size_t bytes) {
  return mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
}

int main(void) {
  const size_t n = ten;
  float* paged = valloc(n * 4);
  HOLDS(paged, "10 x float");
  HOLDS(strndup("a long text", n - 6), "5 x char");
  float* simd = _mm_malloc(n * 4, 64);
  HOLDS(simd, "10 x float");
  GONE(simd, _mm_free(simd));
  int* shared = omp_alloc(n * sizeof(int), omp_default_mem_alloc);
  HOLDS(shared, "10 x int");
  GONE(shared, omp_free(shared, omp_default_mem_alloc));
  void (*volatile release)(void*, omp_allocator_handle_t) = omp_free;
  shared = omp_alloc(n * sizeof(int), omp_default_mem_alloc);
  GONE(shared, release(shared, omp_default_mem_alloc));

  void* untyped;
  CHECK(posix_memalign(&untyped, 64, n * 8) == 0);
  double* aligned = untyped;
  HOLDS(aligned, "10 x double");
  float* failed = (float*)aligned;
  CHECK(posix_memalign((void**)&failed, 3, n * sizeof(float)) != 0);
  HOLDS(aligned, "10 x double");

  double* empty = malloc(n - 10);
  HOLDS(empty, "0 x double");
  GONE(empty, free(empty));
  double* zeroed = malloc(n * sizeof *zeroed);
  memset(zeroed, 0, n * sizeof *zeroed);
  HOLDS(zeroed, "10 x double");
  short* grown = realloc(NULL, n * 2);
  HOLDS(grown, "10 x short");
  void* same = realloc(grown, n * 2000);
  HOLDS(same, "10000 x short");
  void* volatile refused = reallocarray(same, (size_t)1 << (22 + n), (size_t)1 << 32);
  CHECK(refused == NULL);
  HOLDS(same, "10000 x short");
  GONE(same, refused = realloc(same, n - 10));

  for (size_t count = 1; count < 1 << 26; count = count * 3 + 1) {
    int* block = malloc(count * sizeof *block);
    typeart_type_info info;
    CHECK(typeart_get_type(block + count - 1, &info) == TYPEART_OK && info.count == 1);
    CHECK(info.base_type_info.address == block && info.base_type_info.count == count);
    GONE(block + count / 2, free(block));
  }

  double* huge = map(n << 30);
  HOLDS(huge, "1342177280 x double");
  HOLDS(huge + (n << 27) - 1, "1 x double");
  GONE(huge + (1ul << 30), munmap(huge, n << 30));

  int* pages = map(4 * 4096);
  munmap(pages + 1024, 4096);
  HOLDS(pages, "1024 x int");
  HOLDS(pages + 1024, "unknown");
  HOLDS(pages + 2048, "8192 bytes");
  float* over = mmap(pages, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
  HOLDS(over, "1024 x float");
  long* moved = mremap(over, 4096, 1 << 20, MREMAP_MAYMOVE);
  HOLDS(moved, "131072 x long int");
  HOLDS(pages, "unknown");
  HOLDS(map(0), "unknown");

  errno = EDOM;
  double* kept = malloc(n * 8);
  HOLDS(kept, "10 x double");
  free(kept);
  CHECK(errno == EDOM);
  return done();
}
