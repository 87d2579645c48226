// Prints what the host spends in one call: the median over batches that are too short to fill the device's queue.
#include "faults.h"
#include <algorithm>
#include <chrono>

__global__ void add(int count, const double* x, const double* y, double* sum) {}

template <class Call> static double nanoseconds(Call call) {
  constexpr int batches = 501, calls = 100;
  double times[batches];
  for (double& time : times) {
    OK(cudaDeviceSynchronize());
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < calls; i++) call();
    time = std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count() / calls;
  }
  std::nth_element(times, times + batches / 2, times + batches);
  return times[batches / 2];
}

int main(int, char** argv) {
  constexpr int count = 128;
  constexpr size_t bytes = count * sizeof(double);
  double *x, *y, *sum, *host, *spare;
  OK(cudaMalloc(&x, bytes) || cudaMalloc(&y, bytes) || cudaMalloc(&sum, bytes) || cudaMallocHost(&host, bytes));
  const double launch = nanoseconds([&] { add<<<1, count>>>(count, x, y, sum); });
  const double copy = nanoseconds([&] { OK(cudaMemcpyAsync(x, host, bytes, cudaMemcpyHostToDevice)); });
  const double allocation = nanoseconds([&] { OK(cudaMalloc(&spare, bytes) || cudaFree(spare)); });
  OK(cudaGetLastError());
  printf("%-7s launch %5.0f ns, copy %5.0f ns, allocation and free %5.0f ns\n", argv[1], launch, copy, allocation);
}
