// Which type a block gets from the code around its allocation.
// run: ./test
// passes: 1
#include "check.h"
#include <alloca.h>
#include <stddef.h>

struct base { int kind, size; };
struct derived { struct base base; double value; };
struct point { double x, y, z; };
struct packet { int length; float data[]; };
struct old_packet { long length; short data[1]; };
struct text { int length; char data[]; };
struct header { size_t size, magic; };
union slot { int* ints; double* doubles; };

NOINLINE static void use(void* pointer) { __asm__ volatile("" : : "r"(pointer) : "memory"); }

NOINLINE static void* of_kind(int kind, size_t bytes) {
  void* block = malloc(bytes);
  if (kind == 0) use((int*)block);
  return block;
}

NOINLINE static void* either(int choice) {
  void* block;
  if (choice) block = (int*)malloc(20 * sizeof(int)), use(block);
  else block = (float*)malloc(20 * sizeof(float)), use(block);
  return block;
}

NOINLINE static void* sized_by(int choice) {
  size_t size = 0;
  switch (choice) {
  case 0: size = sizeof(int); break;
  case 1: size = sizeof(double); break;
  }
  return malloc(ten * size);
}

static size_t carved_size(size_t n) { return n * sizeof(double) + n * sizeof(int); }

int main(void) {
  const size_t n = ten;
  union slot slot;
  slot.doubles = malloc(80);
  HOLDS(slot.doubles, "10 x double");
  double* zeroed = calloc(n * 8, 1);
  HOLDS(zeroed, "10 x double");
  float* chosen = n > 5 ? malloc(40) : calloc(2, 4);
  HOLDS(chosen, "10 x float");
  HOLDS((int*)(void*)malloc(40), "10 x int");
  HOLDS(({ void* inner = malloc(n * 2); (short*)inner; }), "10 x short");
  HOLDS((double*)__builtin_assume_aligned(aligned_alloc(16, 80), 16), "10 x double");
  HOLDS((float*)memset(malloc(40), 0, 40), "10 x float");
  *(void**)&chosen = malloc(80);
  HOLDS(chosen, "20 x float");
  void* indexed = malloc(80);
  ((double*)indexed)[n - 1] = 0;
  HOLDS(indexed, "10 x double");
  double (*matrix)[n] = malloc(3 * sizeof *matrix);
  HOLDS(matrix[1], "20 x double");
  void* whole = malloc(sizeof(float[n][n]));
  HOLDS(whole, "100 x float");

  void* temporary = malloc(80);
  if (!temporary) return 1;
  memset(temporary, 0, 80);
  long* longs = temporary;
  temporary = malloc(80);
  float* floats = temporary;
  HOLDS(longs, "10 x long int");
  HOLDS(floats, "20 x float");

  size_t bytes = sizeof(int);
  bytes = n * sizeof(struct point);
  HOLDS(malloc(bytes), "10 x point");
  int table[7];
  HOLDS(malloc(sizeof table / sizeof *table * sizeof(double)), "7 x double");
  HOLDS(aligned_alloc(64, (n * sizeof(double) + 63) & ~63ul), "16 x double");

  const size_t alignment = n + 22;
  HOLDS((double*)aligned_alloc(alignment, (n * sizeof(double) + alignment - 1) & -alignment), "12 x double");
  bytes = n * sizeof(double);
  if (bytes % alignment) bytes += alignment - bytes % alignment;
  HOLDS((double*)aligned_alloc(alignment, bytes), "12 x double");

  int* narrower = malloc(n * sizeof(long));
  HOLDS(narrower, "20 x int");
  struct base* object = malloc(sizeof(struct derived));
  HOLDS(object, "1 x derived");
  double* coordinates = malloc(n * sizeof(struct point));
  HOLDS(coordinates, "10 x point");
  char* raw = malloc(n * sizeof(double));
  *(int*)raw = 1;
  HOLDS(raw, "80 x char");

  double* one_based = (double*)malloc(n * sizeof(double)) - 1;
  HOLDS(one_based + 1, "10 x double");
  double* behind = (double*)((char*)malloc(16 + n * sizeof(double)) + 16);
  HOLDS(behind, "10 x double");
  int* after_header = (int*)((struct header*)malloc(sizeof(struct header) + n * sizeof(int)) + 1);
  HOLDS(after_header, "10 x int");

  struct packet* packet = malloc(offsetof(struct packet, data) + n * sizeof(float));
  HOLDS(packet, "1 x packet");
  HOLDS(packet->data + 4, "6 x float");
  HOLDS(packet->data + 10, "unknown");
  packet = malloc(sizeof(int) + n * sizeof(float));
  HOLDS(packet->data, "10 x float");
  packet = malloc(sizeof *packet + n * sizeof(float) + n * sizeof(int));
  HOLDS(packet, "84 bytes");
  struct old_packet* old = malloc(sizeof *old + (n - 4) * sizeof(short));
  HOLDS(old->data, "10 x short");
  struct text* text = malloc(sizeof *text + n);
  HOLDS(text->data, "10 x char");

  double* on_stack = alloca(n * sizeof(double));
  HOLDS(on_stack, "10 x double");
  int* repeated[3];
  for (int i = 0; i < 3; i++) repeated[i] = alloca((i + 1) * 4);
  HOLDS(repeated[0], "1 x int");
  HOLDS(repeated[2], "3 x int");
  HOLDS(((unsigned[]){n, 2, 3}), "3 x unsigned int");
  HOLDS((&(struct point){n, 0, 0}), "1 x point");

  // Not evident, so bytes.
  HOLDS(malloc(n), "10 bytes");
  double* carved = malloc(n * sizeof(double) + n * sizeof(int));
  HOLDS(carved, "120 bytes");
  carved = malloc(carved_size(n));
  HOLDS(carved, "120 bytes");
  bytes = n * sizeof(double);
  bytes += n * sizeof(int);
  carved = malloc(bytes);
  HOLDS(carved, "120 bytes");
  struct header* header = malloc(sizeof *header + 8 * n);
  HOLDS(header, "96 bytes");
  header = malloc(n * 4);
  HOLDS(header, "40 bytes");
  struct point* unrelated = malloc(3 * sizeof(struct header));
  HOLDS(unrelated, "48 bytes");
  void* mixed = malloc(80);
  int* front = mixed;
  double* back = (double*)((char*)mixed + 40);
  use(front), use(back);
  HOLDS(mixed, "80 bytes");
  void* records = malloc(80);
  use((char*)records), use((int*)((char*)records + 76));
  HOLDS(records, "80 x char");
  void* glanced = malloc(80);
  *(int*)glanced = 1;
  HOLDS(glanced, "80 bytes");
  HOLDS(of_kind(1, 80), "80 bytes");
  HOLDS(sized_by(0), "40 bytes");

  // The optimiser merges these calls.
  HOLDS(either(n), "20 x int");
  HOLDS(either(n - 10), "20 x float");
  return done();
}
