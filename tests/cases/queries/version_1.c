// A client of TypeART 1.x.
// run: ./test
// passes: 1
#define TYPEART_API_VERSION 1
#include <CallbackInterface.h>
#include <RuntimeInterface.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REQUIRE(condition) if (!(condition)) return printf("line %d\n", __LINE__)

struct sample { unsigned id; double _Complex value; float* next; };

int main(void) {
  struct sample* samples = malloc(4 * sizeof *samples);
  int id, sample;
  size_t count, offset;
  const void* base;
  REQUIRE(typeart_get_type(samples + 1, &sample, &count) == TYPEART_OK && sample >= 256 && count == 3);
  REQUIRE(typeart_get_type(&samples->value, &id, &count) == TYPEART_OK && id == 6 && count == 2);
  REQUIRE(typeart_get_type_id(&samples->next, &id) == TYPEART_OK && id == TYPEART_POINTER);
  REQUIRE(typeart_get_type_length(samples, &count) == TYPEART_OK && count == 4);
  REQUIRE(typeart_get_type((char*)samples + 4, &id, &count) == TYPEART_BAD_ALIGNMENT);
  REQUIRE(typeart_get_containing_type(&samples[2].next, &id, &count, &base, &offset) == TYPEART_OK);
  REQUIRE(id == sample && count == 2 && base == samples && offset == 24);

  typeart_struct_layout layout;
  REQUIRE(typeart_resolve_type_addr(samples, &layout) == TYPEART_OK && layout.num_members == 3);
  REQUIRE(strcmp(layout.name, "struct.sample") == 0 && strcmp(typeart_get_type_name(sample), "struct.sample") == 0);
  REQUIRE(strcmp(typeart_get_type_name(11), "typeart_unknown_struct") == 0);
  REQUIRE(layout.member_types[0] == TYPEART_INT32 && layout.member_types[1] == TYPEART_DOUBLE && layout.count[1] == 2);
  REQUIRE(typeart_get_subtype(samples, 16, &layout, &id, &base, &offset, &count) == TYPEART_OK);
  REQUIRE(id == TYPEART_DOUBLE && base == &samples->value && offset == 0 && count == 1);
  REQUIRE(strcmp(typeart_get_type_name(TYPEART_INT64), "int64") == 0 && typeart_get_type_size(TYPEART_HALF) == 2);
  REQUIRE(typeart_is_builtin_type(TYPEART_INT8) && typeart_is_valid_type(sample) && !typeart_is_valid_type(TYPEART_UNKNOWN_TYPE));

  __float128 quad;
  long double extended;
  REQUIRE(typeart_get_type(&quad, &id, &count) == TYPEART_OK && id == TYPEART_FP128);
  REQUIRE(typeart_get_type(&extended, &id, &count) == TYPEART_OK && id == TYPEART_X86_FP80);

  __typeart_alloc((void*)64, TYPEART_FLOAT, 2);
  REQUIRE(typeart_get_type((void*)68, &id, &count) == TYPEART_OK && id == TYPEART_FLOAT && count == 1);
  puts("checks passed");
}
