/* Eight pieces of one device block. The first free one is handed out. */
#include <cuda_runtime_api.h>

enum { PIECE = 4096, PIECES = 8 };
static char* block;
static int is_taken[PIECES];

void* pool_take(size_t bytes) {
  int index = 0;
  if (!block) cudaMalloc((void**)&block, PIECE * PIECES);
  while (is_taken[index]) index++;
  is_taken[index] = 1;
  return block + index * PIECE;
}

void pool_give(void* piece) { is_taken[((char*)piece - block) / PIECE] = 0; }
