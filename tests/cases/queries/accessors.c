// An accessor soon stops reaching the runtime, and a pool never does.
// build: $TYPEART -DLIBRARY -c $SOURCE -o library.o
// build: $TYPEART $SOURCE library.o -Wl,--wrap=__typeart_claim_or_mute -o test
// run: ./test
// passes: 1
#include "check.h"

enum { ROUNDS = 20000 };
struct table { char* rows; size_t width; };

void* row_elsewhere(struct table* table, size_t index);
void* sized_row_elsewhere(struct table* table, size_t index, size_t width);
void* carve(size_t bytes);
void carve_from(void* memory);
void* borrow(size_t bytes);
void give_back(void* block);

#ifdef LIBRARY
void* row_elsewhere(struct table* table, size_t index) { return table->rows + index * table->width; }
void* sized_row_elsewhere(struct table* table, size_t index, size_t width) { return table->rows + index * width; }

static char* arena;
void* carve(size_t bytes) { return bytes > 64 ? malloc(bytes) : arena + 64; }
void carve_from(void* memory) { arena = memory; }

static void* spare;
void* borrow(size_t bytes) {
  void* block = spare ? spare : (char*)malloc(bytes + 16) + 16;
  spare = NULL;
  return block;
}
void give_back(void* block) { spare = block; }
#else
static volatile size_t claims;
void __real___typeart_claim_or_mute(void* address, int site, void* call, void* muted);
void __wrap___typeart_claim_or_mute(void* address, int site, void* call, void* muted) {
  claims++;
  __real___typeart_claim_or_mute(address, site, call, muted);
}

static void* growing_row(struct table* table, size_t index) {
  if (!table->rows) table->rows = calloc(ROUNDS, table->width);
  return table->rows + table->width * index;
}
static void* row_before(struct table* table, size_t index) { return growing_row(table, index - 1); }
static void* sized_row(struct table* table, size_t index, size_t width) { return table->rows + index * width; }

static void* volatile kept;
#define CLAIMS_OF(pointer)                    \
  ({                                          \
    claims = 0;                               \
    for (size_t i = 0; i < ROUNDS; i++) {     \
      double* element = pointer;              \
      kept = element;                         \
    }                                         \
    claims;                                   \
  })

NOINLINE static void carve_doubles(size_t count) {
  double* values = carve(count * sizeof(double));
  kept = values;
}
NOINLINE static void carve_ints(void) {
  int* values = carve(4 * sizeof(int));
  kept = values;
}
NOINLINE static void borrow_ints(void) {
  int* values = borrow(ten * 8);
  kept = values;
}

int main(void) {
  struct table table = {NULL, sizeof(double)};
  CHECK(CLAIMS_OF(growing_row(&table, i)) == 0);
  CHECK(CLAIMS_OF(row_before(&table, i + 1)) == 0);
  CHECK(CLAIMS_OF(sized_row(&table, i, sizeof(double))) == 0);
  CHECK(CLAIMS_OF((*(double*)row_elsewhere(&table, i) = 1, NULL)) == 0);
  CHECK(CLAIMS_OF(row_elsewhere(&table, i % 100)) < ROUNDS / 2);
  CHECK(CLAIMS_OF(sized_row_elsewhere(&table, i % 100, sizeof(double))) < ROUNDS / 2);

  // A muted call is still heard when it allocates.
  carve_from(table.rows);
  claims = 0;
  for (int round = 0; round < ROUNDS; round++) carve_doubles(ten / 5);
  CHECK(claims > 0 && claims < ROUNDS / 2);
  carve_doubles(ten);
  HOLDS(kept, "10 x double");

  // These have shown that they are pools, and still make a block bytes after any number of idle calls.
  for (int arena = 0; arena < 2; arena++) {
    double* memory = malloc(ten * 10 * sizeof(double));
    carve_from(memory);
    for (int round = 0; round < ROUNDS; round++) carve_ints();
    HOLDS(memory, "800 bytes");
  }
  void* untyped = borrow(ten * 8);
  for (int round = 0; round < ROUNDS; round++) give_back(untyped), borrow_ints();
  double* doubles = borrow(ten * sizeof(double));
  HOLDS(doubles, "10 x double");
  give_back(doubles);
  borrow_ints();
  HOLDS(doubles, "80 bytes");

  // So does a caller that names no type.
  doubles = borrow(ten * sizeof(double));
  give_back(doubles);
  kept = borrow(ten * 4);
  HOLDS(doubles, "80 bytes");
  return done();
}
#endif
