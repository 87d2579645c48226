// Each kind of memref is known while it lives.
// on: host -O0 -g
// on: host -O2
// files: ../../mlir/programs/memrefs.mlir parts/elements.mlir
// build: typeart-clang++ $FLAGS memrefs.mlir elements.mlir $SOURCE -o test
// run: ./test
// stdout-from: memrefs.mlir
// stdout-from: elements.mlir
#include <stdio.h>
#include <typeart.h>

static const void* last;

extern "C" {
void cases(long n), interrupted(), elements();

void show(const void* address) {
  typeart_type_info info;
  last = address;
  if (typeart_get_type(address, &info) != TYPEART_OK)
    puts("unknown");
  else if (info.type_id == TYPEART_UNKNOWN_TYPE)
    printf("%zu bytes\n", info.count);
  else
    printf("%zu x %s\n", info.count, typeart_get_type_name(info.type_id));
}

void print(double value) { printf("%.3f\n", value); }
void leave() { throw 1; }
}

int main() {
  cases(3);
  try {
    interrupted();
  } catch (int) {
    show(last);
  }
  elements();
}
