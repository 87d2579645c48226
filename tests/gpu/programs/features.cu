/* What `typeart inspect` shows. */
#ifdef __HIP__
#include <hip/hip_runtime.h>
typedef hipTextureObject_t Texture;
#define GRID_CONSTANT
#else
typedef cudaTextureObject_t Texture;
#define GRID_CONSTANT __grid_constant__
#endif

struct Grid { int width; float* cells; };

__constant__ short taps[3][2];
__device__ Grid home;
#if defined(__HIP__) || defined(__NVCC__)
__managed__ long total;
#endif

static __global__ void __launch_bounds__(128, 2) blur(const GRID_CONSTANT Grid grid, const double* in, Texture image) {
  __shared__ float line[32];
  line[threadIdx.x] = sqrtf(in[threadIdx.x]) * taps[1][threadIdx.x & 1];
  __syncthreads();
  grid.cells[threadIdx.x] = line[31 - threadIdx.x] + home.width;
}

void start(Grid grid, double* in) { blur<<<1, 32>>>(grid, in, 0); }
