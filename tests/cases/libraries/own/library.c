// A plain compiler builds this.
#include <stddef.h>
void store(void) {}
void gather(void) {}
void scale(void) {}
void submit(void) {}
void load(void) {}
void rows(void) {}
void smooth_(void) {}
long grid_cells(const long* grid) { return *grid; }
void* arena_take(char** arena, size_t count, size_t size) { return (*arena += count * size) - count * size; }
void arena_give(void) {}
