// variant: -O2 -static
// run: ./test
// passes: 1
#define _GNU_SOURCE
#include "check.h"

struct inner { short tag; float values[3]; };
struct outer { int id; struct inner parts[2]; double weight; unsigned a : 1, b : 2; };
union number { int whole; double real; };
typedef int pair __attribute__((vector_size(8)));
static long counters[4];
enum { counters_line = __LINE__ - 1 };

static void check_place(const void* address, const char* expected_function, int expected_line) {
  const void* token;
  CHECK(typeart_get_return_address(address, &token) == TYPEART_OK && token);
  for (int pass = 0; pass < 2; pass++) {
    char *file, *function, *line;
    CHECK(typeart_get_source_location(pass ? address : token, &file, &function, &line) == TYPEART_OK);
    CHECK(strcmp(file, "queries.c") == 0 && strcmp(function, expected_function) == 0 && atoi(line) == expected_line);
    HOLDS(file, "10 x char");
    free(file), free(function), free(line);
  }
}

int main(void) {
  struct outer* block = malloc(5 * sizeof *block);
  check_place(block + 1, "main", __LINE__ - 1);
  float local[2];
  check_place(local, "main", __LINE__ - 1);
  check_place(counters, "", counters_line);
  const char* code;
  typeart_get_return_address(block, (const void**)&code);
  CHECK(code > (char*)main && code < (char*)main + 2000);
  CHECK(typeart_get_return_address((void*)64, (const void**)&code) == TYPEART_UNKNOWN_ADDRESS && !code);

  const int outer = TYPEART_ID_OF(struct outer), inner = TYPEART_ID_OF(struct inner);
  typeart_type_info info;
  typeart_base_type_info part;
  size_t offset;
  CHECK(typeart_get_type(&block[3].parts[1].values[1], &info) == TYPEART_OK);
  CHECK(info.address == &block[3].parts[1].values[1] && info.type_id == TYPEART_FLOAT_32 && info.count == 2);
  CHECK(info.base_type_info.address == block && info.base_type_info.type_id == outer && info.base_type_info.count == 5);
  CHECK(typeart_get_containing_type(info, &part, &offset) == TYPEART_OK);
  CHECK(part.address == block && part.type_id == outer && part.count == 2 && offset == 28);
  CHECK(typeart_get_type((char*)block + 6, &info) == TYPEART_BAD_ALIGNMENT);
  CHECK(typeart_get_containing_type(info, &part, &offset) == TYPEART_OK && part.count == 5 && offset == 6);
  CHECK(typeart_get_type(NULL, &info) == TYPEART_UNKNOWN_ADDRESS);
  CHECK(typeart_get_type((void*)-1, &info) == TYPEART_UNKNOWN_ADDRESS);
  CHECK(typeart_get_type(block, NULL) == TYPEART_ERROR);

  typeart_struct_layout layout;
  CHECK(typeart_resolve_type_id(outer, &layout) == TYPEART_OK);
  CHECK(layout.type_id == outer && strcmp(layout.name, "outer") == 0 && layout.extent == sizeof *block);
  CHECK(layout.num_members == 4 && layout.offsets[1] == 4 && layout.member_types[1] == inner && layout.count[1] == 2);
  CHECK(layout.offsets[3] == 48 && layout.member_types[3] == TYPEART_UINT_32);
  CHECK(typeart_get_subtype(&layout, block, 28, &part, &offset) == TYPEART_OK);
  CHECK(part.address == block->parts && part.type_id == inner && part.count == 1 && offset == 8);
  CHECK(typeart_get_subtype(&layout, block, 2, &part, &offset) == TYPEART_BAD_ALIGNMENT);
  CHECK(typeart_get_subtype(&layout, block, 36, &part, &offset) == TYPEART_BAD_ALIGNMENT);
  CHECK(typeart_get_subtype(&layout, block, sizeof *block, &part, &offset) == TYPEART_BAD_OFFSET);
  CHECK(typeart_resolve_type_id(TYPEART_INT_32, &layout) == TYPEART_WRONG_KIND);
  CHECK(typeart_resolve_type_id(9999, &layout) == TYPEART_INVALID_ID && layout.num_members == 0);
  CHECK(typeart_get_subtype(&layout, block, 0, &part, &offset) == TYPEART_ERROR);

  CHECK(outer >= 256 && typeart_is_struct_type(outer) && typeart_is_userdefined_type(outer) && typeart_is_valid_type(outer));
  CHECK(!typeart_is_builtin_type(outer) && !typeart_is_reserved_type(outer) && !typeart_is_union(outer));
  CHECK(typeart_is_union(TYPEART_ID_OF(union number)) && !typeart_is_vector_type(outer));
  CHECK(typeart_is_vector_type(TYPEART_ID_OF(pair)) && !typeart_is_userdefined_type(TYPEART_ID_OF(pair)));
  for (int id = 1; id < TYPEART_NUM_VALID_IDS; id++)
    CHECK(typeart_is_builtin_type(id) && typeart_get_type_size(id) > 0 && !typeart_is_userdefined_type(id));
  CHECK(!typeart_is_valid_type(TYPEART_UNKNOWN_TYPE) && !typeart_is_valid_type(TYPEART_NUM_VALID_IDS) && !typeart_is_valid_type(-1));
  CHECK(typeart_get_type_size(9999) == 0 && strcmp(typeart_get_type_name(9999), "typeart_unknown_struct") == 0);
  CHECK(strcmp(typeart_get_type_name(TYPEART_COMPLEX_256), "long double complex") == 0);
  CHECK(strncmp(typeart_get_llvm_version(), "22.", 3) == 0 && atoi(typeart_get_project_version()) >= 2);
  CHECK(strlen(typeart_get_git_revision()) >= 3);
  return done();
}
