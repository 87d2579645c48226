// on: cuda hip
// files: nccl
// build: clang-22 -shared -fPIC nccl.c -o libnccl.so
// build: $TYPEART $SOURCE $LIBS -L. -Wl,-rpath,"$PWD" -lnccl -o test
// run: device ./test
// reports: none
// run: device ./test faulty
// reports: marked
#ifdef __HIP__
#include <hip/hip_runtime.h>
#define cudaMalloc hipMalloc
#endif
#include <vector>
enum Type { Int = 2, Float = 7, Double = 8 };
extern "C" {
int ncclAllReduce(const void*, void*, size_t, Type, int, void*, void*);
int ncclAllGather(const void*, void*, size_t, Type, void*, void*);
int ncclReduceScatter(const void*, void*, size_t, Type, int, void*, void*);
int ncclBroadcast(const void*, void*, size_t, Type, int, void*, void*);
int ncclReduce(const void*, void*, size_t, Type, int, int, void*, void*);
int ncclRecv(void*, size_t, Type, int, void*, void*);
}

int main(int argc, char**) {
  const int bad = argc > 1;
  int comm[2] = {1, 4};
  float *part, *whole;
  if (cudaMalloc(&part, 8 * sizeof(float)) || cudaMalloc(&whole, 32 * sizeof(float))) return 1;
  std::vector<float> on_host(8);
  ncclAllReduce(part, part, 8, bad ? Int : Float, 0, comm, nullptr); // expect: type-mismatch "8 x int"
  ncclAllGather(part, whole + bad, 8, Float, comm, nullptr); // expect: buffer-overflow "32 x float"
  ncclReduceScatter(whole + bad, part, 8, Float, 0, comm, nullptr); // expect: buffer-overflow
  ncclRecv(bad ? on_host.data() : part, 8, Float, 0, comm, nullptr); // expect: address-space "pageable"
  // Only the root uses the other buffer.
  ncclBroadcast(part, whole, 32, Float, bad, comm, nullptr); // expect: buffer-overflow "'sendbuff'"
  ncclReduce(whole, nullptr, 32, Float, 0, bad, comm, nullptr); // expect: buffer-overflow "null pointer"
  // NCCL refuses a rank or a type that does not exist.
  ncclRecv(part, 99, Double, 4, comm, nullptr);
  ncclRecv(part, 99, Type(40), 0, comm, nullptr);
}
