/* What typeart offers beyond TypeART's interface. */
#ifndef TYPEART_H
#define TYPEART_H

#include "RuntimeInterface.h"

#if TYPEART_API_VERSION == 1
#error "typeart.h needs TYPEART_API_VERSION 2"
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* The id of a type, or of an expression's type; for an array, that of its elements. It is
   TYPEART_UNKNOWN_TYPE in code that a plain compiler built. */
#define TYPEART_ID_OF(...) __typeart_id_of(sizeof(__VA_ARGS__))
int __typeart_id_of(size_t size);

/* Says that `count` elements of a type start at `addr`. The range may lie inside a tracked block or
   variable, and goes when that goes. It replaces the ranges that it overlaps. */
typeart_status typeart_register_range(const void* addr, int type_id, size_t count);

/* Forgets the range that starts at `addr`, or gives TYPEART_UNKNOWN_ADDRESS. */
typeart_status typeart_release_range(const void* addr);

typedef enum typeart_space_t {
  TYPEART_SPACE_HOST = 0, /* the host's ordinary, pageable memory */
  TYPEART_SPACE_GENERIC = 1,
  TYPEART_SPACE_GLOBAL = 2, /* the device's main memory, as from cudaMalloc */
  TYPEART_SPACE_SHARED = 3,
  TYPEART_SPACE_CONSTANT = 4,
  TYPEART_SPACE_PRIVATE = 5,
  TYPEART_SPACE_INPUT = 6,
  TYPEART_SPACE_MANAGED = 7, /* as from cudaMallocManaged */
  TYPEART_SPACE_PINNED = 8   /* as from cudaMallocHost, or under cudaHostRegister */
} typeart_space;

/* Where the memory at `addr` lies: on the host that is HOST, GLOBAL, MANAGED or PINNED. Gives
   TYPEART_UNKNOWN_ADDRESS for memory that is not tracked. */
typeart_status typeart_get_space(const void* addr, typeart_space* space);

#ifdef __cplusplus
}
#endif

#endif
