/* What typeart offers beyond TypeART's interface. */
#ifndef TYPEART_H
#define TYPEART_H

#include "RuntimeInterface.h"
#include "typeart_space.h"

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

/* Where the memory at `addr` lies: on the host that is HOST, GLOBAL, MANAGED or PINNED. Gives
   TYPEART_UNKNOWN_ADDRESS for memory that is not tracked. */
typeart_status typeart_get_space(const void* addr, typeart_space* space);

/* The name that reports give the memory at `addr`: the label of its Kokkos::View, or else its variable.
   The text may be empty, and stays valid. */
typeart_status typeart_get_name(const void* addr, const char** name);

#ifdef __cplusplus
}
#endif

#endif
