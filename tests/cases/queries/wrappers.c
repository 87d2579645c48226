// variant: -O2 -flto=thin -fuse-ld=lld
// build: $TYPEART $SOURCE -DLIBRARY -DUSER -o together
// build: $TYPEART $SOURCE -DLIBRARY -shared -fPIC -o libwrappers.so
// build: $TYPEART $SOURCE -DUSER ./libwrappers.so -o apart
// run: ./together; ./apart
// passes: 2
#include "check.h"

struct base { int kind, size; };
struct derived { struct base base; double values[3]; };
struct list { void* items; size_t size, count; };
struct prefix { size_t size; char payload[]; };

void* xmalloc(size_t bytes);
char* xcalloc(size_t count, size_t size, const char* file, int line);
void* xrealloc(void* block, size_t bytes);
void* regrow(void* block, size_t old_bytes, size_t new_bytes);
void* regrow_padded(void* block, size_t old_bytes, size_t new_bytes);
void* aligned_in(void* context, size_t bytes, size_t alignment);
int allocate_into(void** out, size_t bytes);
int allocate_anywhere(int line, size_t bytes, void* out);
void* with_header(size_t bytes);
void free_with_header(void* block);
void* with_counted_header(size_t bytes);
void* with_prefix(size_t bytes);
void* with_alignment(size_t alignment, size_t bytes);
void* in_words(size_t bytes);
void* eight_bytes_each(size_t count);
struct base* new_object(int kind, size_t bytes);
void* new_list(size_t item_size, size_t capacity);
void* from_arena(size_t bytes);
void* from_typed_arena(size_t bytes);
void* from_static_arena(size_t bytes);
void* scratch(size_t bytes);
void* recycled(void* block, size_t bytes);
void* plane(int rows, int columns, size_t size);
void* volume(int layers, int rows, int columns, size_t size);
void* logged(int line, int kind, int count, size_t size);
void* item(void* items, size_t index);

#ifdef LIBRARY
static void* checked(size_t bytes) {
  void* block = malloc(bytes);
  if (!block) abort();
  return block;
}
void* xmalloc(size_t bytes) { return checked(bytes); }
char* xcalloc(size_t count, size_t size, const char* file, int line) { return memset(xmalloc(count * size), 0, count * size); }
void* xrealloc(void* block, size_t bytes) { return realloc(block, bytes); }
void* regrow(void* block, size_t old_bytes, size_t new_bytes) { return realloc(block, new_bytes); }
void* regrow_padded(void* block, size_t old_bytes, size_t new_bytes) { return realloc(block, new_bytes + 12); }
void* aligned_in(void* context, size_t bytes, size_t alignment) { return with_alignment(alignment, bytes); }
int allocate_into(void** out, size_t bytes) { return !(*out = xmalloc(bytes)); }
int allocate_anywhere(int line, size_t bytes, void* out) { return allocate_into(out, bytes); }
void* with_header(size_t bytes) {
  size_t* block = xmalloc(bytes + 2 * sizeof(size_t) + 4);
  block[0] = bytes;
  return block + 2;
}
void free_with_header(void* block) { free((size_t*)block - 2); }
void* with_counted_header(size_t bytes) {
  size_t* block = malloc(bytes + 16);
  block[0] = bytes;
  return block + 2;
}
void* with_prefix(size_t bytes) {
  struct prefix* block = malloc(sizeof *block + bytes);
  return block->payload;
}
void* with_alignment(size_t alignment, size_t bytes) {
  return (void*)(((uintptr_t)malloc(bytes + alignment + 8) + alignment + 7) & -alignment);
}
void* in_words(size_t bytes) { return malloc((bytes + 7) / 8 * sizeof(long)); }
void* eight_bytes_each(size_t count) { return malloc(count * 8); }
struct base* new_object(int kind, size_t bytes) { return xmalloc(bytes); }
void* new_list(size_t item_size, size_t capacity) { return calloc(1, sizeof(struct list)); }
void* from_arena(size_t bytes) {
  static char* next;
  if (!next) next = malloc(1024);
  return (next += bytes) - bytes;
}
void* from_typed_arena(size_t bytes) {
  static double* next;
  if (!next) next = malloc(128 * sizeof(double));
  return (next += bytes / 8) - bytes / 8;
}
void* from_static_arena(size_t bytes) {
  static double arena[128];
  return arena;
}
void* scratch(size_t bytes) {
  static void* block;
  return block ? block : (block = malloc(bytes));
}
void* recycled(void* block, size_t bytes) { return block ? block : malloc(bytes); }
void* plane(int rows, int columns, size_t size) { return malloc(rows * columns * size); }
void* volume(int layers, int rows, int columns, size_t size) { return malloc(layers * rows * columns * size); }
void* logged(int line, int kind, int count, size_t size) { return calloc(count, size); }
void* item(void* items, size_t index) { return (char*)items + index * 8; }
#endif

#ifdef USER
#define NEW(type, count) ((type*)xcalloc(count, sizeof(type), __FILE__, __LINE__))

int main(void) {
  const size_t n = ten;
  double* plain = xmalloc(n * 8);
  HOLDS(plain, "10 x double");
  HOLDS(xmalloc(n * sizeof(int)), "10 x int");
  HOLDS(NEW(struct derived, n), "10 x derived");
  HOLDS(NEW(char, n), "10 x char");
  HOLDS(NEW(float, n - 10), "0 x float");
  plain = xrealloc(plain, n * 1000 * sizeof *plain);
  HOLDS(plain, "10000 x double");
  double* grown = regrow(NULL, (n - 10) * sizeof(double), (n - 8) * sizeof(double));
  HOLDS(grown, "2 x double");
  HOLDS(grown = regrow(grown, (n - 8) * sizeof(double), n * 4), "5 x double");
  HOLDS(grown = regrow_padded(grown, (n - 5) * sizeof(double), (n - 3) * sizeof(double)), "7 x double");
  HOLDS(grown = regrow(grown, (n - 3) * sizeof(double), 3 * sizeof(double)), "3 x double");
  // Twice, since a site's first block takes another path through the runtime.
  for (int round = 0; round < 2; round++) HOLDS((int*)regrow(NULL, 0 * sizeof(int), n * sizeof(int)), "10 x int");
  for (size_t alignment = 16; alignment <= 256; alignment *= 2)
    HOLDS((double*)aligned_in(grown, 5 * sizeof(double), alignment), "5 x double");
  struct { void* (*allocate)(size_t); } volatile table = {xmalloc};
  HOLDS((short*)table.allocate(n * 2), "10 x short");

  void* (*volatile hook)(size_t) = malloc;
  void* (*volatile resize_hook)(void*, size_t) = realloc;
  short* hooked = hook(n * 2);
  HOLDS(hooked, "10 x short");
  HOLDS(hooked = resize_hook(hooked, n * 200), "1000 x short");

  float* out;
  allocate_into((void**)&out, n * 4);
  HOLDS(out, "10 x float");
  long** member = xmalloc(sizeof *member);
  allocate_anywhere(__LINE__, n * sizeof(long), member);
  HOLDS(*member, "10 x long int");

  struct { int tag; short* items; } holder;
  allocate_into((void**)&holder.items, n * 2);
  HOLDS(holder.items, "10 x short");
  allocate_anywhere(__LINE__, n * 8, &out);
  HOLDS(out, "20 x float");
  HOLDS((double*)plane(2, 5, sizeof(double)), "10 x double");
  HOLDS((double*)volume(2, 2, 2, sizeof(double)), "64 bytes");
  HOLDS((double*)logged(__LINE__, 1, n, sizeof(double)), "10 x double");

  int* headed = with_header(n * sizeof(int));
  HOLDS(headed, "10 x int");
  HOLDS(headed + 9, "1 x int");
  HOLDS(headed + 10, "unknown");
  volatile uintptr_t freed = (uintptr_t)headed;
  free_with_header(headed);
  HOLDS(freed, "unknown");
  HOLDS((double*)with_header(n * 800), "1000 x double");
  HOLDS((double*)with_counted_header(n * 8), "10 x double");
  void* payload = with_counted_header(n * 8);
  HOLDS(payload, "80 bytes");
  HOLDS((double*)with_prefix(n * sizeof(double)), "10 x double");
  for (size_t alignment = 16; alignment <= 4096; alignment *= 2)
    HOLDS((double*)with_alignment(alignment, 5 * sizeof(double)), "5 x double");
  for (int round = 0; round < 8; round++) {
    HOLDS((double*)with_alignment(64, 88), "11 x double");
    HOLDS((struct base*)with_alignment(64, sizeof(struct base)), "1 x base");
    // Shifts the next blocks against the alignment.
    CHECK(xmalloc(round * 16 + 1) != NULL);
  }
  HOLDS((short*)in_words(n * sizeof(short)), "10 x short");
  HOLDS((struct derived*)new_object(1, sizeof(struct derived)), "1 x derived");
  HOLDS(new_object(1, sizeof(struct derived)), "1 x derived");

  // None of these is a wrapper of the block's size.
  HOLDS((double*)eight_bytes_each(8), "64 bytes");
  HOLDS(new_list(sizeof(double), 3), "1 x list");
  HOLDS((double*)xmalloc(n * sizeof(double) + n * sizeof(int)), "120 bytes");
  HOLDS((double*)from_arena(n * sizeof(double)), "1024 x char");
  HOLDS((int*)from_arena(n * sizeof(int)), "944 x char");
  HOLDS((double*)from_typed_arena(n * sizeof(double)), "128 x double");
  HOLDS((int*)from_typed_arena(n * sizeof(int)), "944 bytes");
  HOLDS((int*)from_static_arena(n * sizeof(int)), "1024 bytes");
  HOLDS((double*)scratch(n * sizeof(double)), "10 x double");
  HOLDS((double*)scratch(n * sizeof(double)), "10 x double");
  HOLDS((int*)scratch(sizeof(int)), "80 bytes");
  double* used = malloc(80);
  HOLDS((double*)recycled(used, 40), "10 x double");
  HOLDS((int*)recycled(used, 40), "80 bytes");
  HOLDS((long*)item(plain, 9999), "1 x double");
  return done();
}
#endif
