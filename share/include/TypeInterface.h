/* The ids of built-in types. Named types (structs, unions, enums and vectors) get ids from 256 on while the
   program runs. Define TYPEART_API_VERSION as 1 for the ids of TypeART 1.x. */
#ifndef TYPEART_TYPEINTERFACE_H
#define TYPEART_TYPEINTERFACE_H

#ifndef TYPEART_API_VERSION
#define TYPEART_API_VERSION 2
#endif

#if TYPEART_API_VERSION == 2

typedef enum typeart_builtin_type_t {
  TYPEART_UNKNOWN_TYPE = 0, /* one byte of memory whose type is not evident */
  TYPEART_POINTER = 1,      /* any pointer, reference or pointer to member */
  TYPEART_VTABLE_POINTER = 2,
  TYPEART_VOID = 3, /* a void*; compiled code reports these as TYPEART_POINTER */
  TYPEART_NULLPOINTER = 4,
  TYPEART_BOOL = 5,
  TYPEART_CHAR_8 = 6,  /* char, signed char and int8_t */
  TYPEART_UCHAR_8 = 7, /* unsigned char and uint8_t */
  TYPEART_UTF_CHAR_8 = 8,
  TYPEART_UTF_CHAR_16 = 9,
  TYPEART_UTF_CHAR_32 = 10,
  TYPEART_INT_8 = 11,
  TYPEART_INT_16 = 12,
  TYPEART_INT_32 = 13,
  TYPEART_INT_64 = 14,
  TYPEART_INT_128 = 15,
  TYPEART_UINT_8 = 16,
  TYPEART_UINT_16 = 17,
  TYPEART_UINT_32 = 18,
  TYPEART_UINT_64 = 19,
  TYPEART_UINT_128 = 20,
  TYPEART_FLOAT_8 = 21,
  TYPEART_FLOAT_16 = 22,
  TYPEART_FLOAT_32 = 23,
  TYPEART_FLOAT_64 = 24,
  TYPEART_FLOAT_128 = 25, /* long double */
  TYPEART_COMPLEX_64 = 26,
  TYPEART_COMPLEX_128 = 27,
  TYPEART_COMPLEX_256 = 28,
  TYPEART_WCHAR = 29,
  TYPEART_BFLOAT_16 = 30,
  TYPEART_QUAD = 31, /* __float128, and Fortran's real(16) */
  TYPEART_COMPLEX_QUAD = 32,
  TYPEART_LOGICAL_16 = 33, /* Fortran's; logical(1) is TYPEART_BOOL */
  TYPEART_LOGICAL_32 = 34,
  TYPEART_LOGICAL_64 = 35,
  TYPEART_NUM_VALID_IDS, /* may grow in a later release */
  TYPEART_NUM_RESERVED_IDS = 256
} typeart_builtin_type;

#elif TYPEART_API_VERSION == 1

typedef enum typeart_builtin_type_t {
  TYPEART_INT8 = 0, /* the integers stand for both signs; untyped bytes are TYPEART_INT8 too */
  TYPEART_INT16 = 1,
  TYPEART_INT32 = 2,
  TYPEART_INT64 = 3,
  TYPEART_HALF = 4,
  TYPEART_FLOAT = 5,
  TYPEART_DOUBLE = 6,
  TYPEART_FP128 = 7,
  TYPEART_X86_FP80 = 8,
  TYPEART_PPC_FP128 = 9,
  TYPEART_POINTER = 10,
  TYPEART_NUM_VALID_IDS = 11,
  TYPEART_UNKNOWN_TYPE = 255,
  TYPEART_NUM_RESERVED_IDS = 256
} typeart_builtin_type;

#else
#error "TYPEART_API_VERSION must be 1 or 2"
#endif

#endif
