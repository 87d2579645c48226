// variant: -O2 -g
// variant: -O1 -gline-tables-only
// run: ./test
// passes: 1
#include "check.h"
#include <uchar.h>
#include <wchar.h>

#define THREE(type, name)                                                                                    \
  do {                                                                                                       \
    static type global[3];                                                                                   \
    type local[3];                                                                                           \
    type* heap = malloc(3 * sizeof *heap);                                                                   \
    HOLDS(global, "3 x " name), HOLDS(local, "3 x " name), HOLDS(heap, "3 x " name);                         \
  } while (0)

typedef const volatile double qualified;
typedef void (*callback)(void);
typedef struct { int a; } named_by_typedef;
typedef named_by_typedef second_name;
typedef double triple __attribute__((ext_vector_type(3)));
enum mode { off, on };
struct packed_bits { char tag; unsigned low : 4, high : 20; short after; };
struct nested { int id; union { float f[2]; struct { float x, y; }; }; struct { long deep; } inner; };
union overlap { double d[2]; int i[4]; };

int main(void) {
  THREE(_Bool, "bool");
  THREE(char, "char");
  THREE(int8_t, "char");
  THREE(uint8_t, "unsigned char");
  THREE(wchar_t, "wchar_t");
  THREE(char16_t, "char16_t");
  THREE(char32_t, "char32_t");
  THREE(short, "short");
  THREE(uint16_t, "unsigned short");
  THREE(unsigned, "unsigned int");
  THREE(long long, "long int");
  THREE(size_t, "unsigned long int");
  THREE(__int128, "int128_t");
  THREE(unsigned __int128, "uint128_t");
  THREE(_BitInt(8), "int8_t");
  THREE(_Float16, "float16_t");
  THREE(__bf16, "bfloat16_t");
  THREE(long double, "long double");
  THREE(__float128, "__float128");
  THREE(float _Complex, "float complex");
  THREE(double _Complex, "double complex");
  THREE(long double _Complex, "long double complex");
  THREE(_Atomic int, "int");
  THREE(qualified, "double");
  THREE(void*, "ptr");
  THREE(callback, "ptr");
  THREE(enum mode, "mode");
  THREE(second_name, "named_by_typedef");
  THREE(triple, "triple");
  THREE(union overlap, "overlap");

  float __attribute__((vector_size(16))) lanes[2];
  HOLDS(lanes, "2 x vec4:float");
  HOLDS((float*)lanes + 5, "3 x float");
  triple padded;
  HOLDS((double*)&padded + 3, "misaligned");

  short cube[2][3][4][5];
  HOLDS(cube, "120 x short");
  HOLDS(&cube[1][2][3][4], "1 x short");

  struct packed_bits bits;
  HOLDS(&bits.after, "1 x short");
  HOLDS((char*)&bits + 1, "3 bytes");

  struct nested nested;
  HOLDS(&nested.y, "1 x float");
  union overlap either;
  HOLDS(&either.i[1], "3 x int");
  HOLDS(&either.d[1], "8 bytes");

  struct { int a; double b; } first, second;
  struct { int a; float b; } other;
  typeart_type_info a, b, c;
  typeart_get_type(&first, &a), typeart_get_type(&second, &b), typeart_get_type(&other, &c);
  CHECK(a.type_id == b.type_id && a.type_id != c.type_id);
  CHECK(strncmp(typeart_get_type_name(a.type_id), "anonymous_compound_", 19) == 0);
  return done();
}
