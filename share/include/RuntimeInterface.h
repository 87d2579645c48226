/* Asks the runtime what lies behind a pointer. Every function may be called from any thread. Define
   TYPEART_API_VERSION as 1 for the signatures of TypeART 1.x. */
#ifndef TYPEART_RUNTIMEINTERFACE_H
#define TYPEART_RUNTIMEINTERFACE_H

#include "TypeInterface.h"

#include <stddef.h>
#ifdef __cplusplus
#include <cstddef>
extern "C" {
#else
#include <stdbool.h>
#endif

typedef enum typeart_status_t {
  TYPEART_OK,
  TYPEART_UNKNOWN_ADDRESS, /* no tracked memory holds the address */
  TYPEART_BAD_ALIGNMENT,   /* the address is in padding, or inside a scalar */
  TYPEART_BAD_OFFSET,      /* the offset is past the end of the type */
  TYPEART_WRONG_KIND,      /* the id is in the range of the built-in types */
  TYPEART_INVALID_ID,      /* no type has the id */
  TYPEART_ERROR            /* a bad argument, or no memory */
} typeart_status;

/* A named type. The arrays have one entry for each member, by offset, and last as long as the process. */
typedef struct typeart_struct_layout_t {
  int type_id;
  const char* name;
  size_t extent; /* in bytes */
  size_t num_members;
  const size_t* offsets;
  const int* member_types;
  const size_t* count; /* elements of an array member of any rank; 0 for a flexible one */
} typeart_struct_layout;

#if TYPEART_API_VERSION == 1
#define TYPEART_VERSIONED(name) __asm__("typeart_v1_" #name)

/* These five and typeart_get_subtype answer as their namesakes below do, in other parameters. */
typeart_status typeart_get_type(const void* addr, int* type_id, size_t* count) TYPEART_VERSIONED(get_type);
typeart_status typeart_get_type_length(const void* addr, size_t* count) TYPEART_VERSIONED(get_type_length);
typeart_status typeart_get_type_id(const void* addr, int* type_id) TYPEART_VERSIONED(get_type_id);
typeart_status typeart_get_containing_type(const void* addr, int* type_id, size_t* count, const void** base_address,
                                           size_t* byte_offset) TYPEART_VERSIONED(get_containing_type);
typeart_status typeart_resolve_type_addr(const void* addr, typeart_struct_layout* layout)
    TYPEART_VERSIONED(resolve_type_addr);
typeart_status typeart_get_subtype(const void* base_addr, size_t offset, const typeart_struct_layout* layout,
                                   int* subtype_id, const void** subtype_base_addr, size_t* subtype_byte_offset,
                                   size_t* subtype_count) TYPEART_VERSIONED(get_subtype);
#else
#define TYPEART_VERSIONED(name)

typedef struct typeart_base_type_info_t {
  const void* address;
  int type_id;
  size_t count;
} typeart_base_type_info;

typedef struct typeart_type_info_t {
  const void* address;
  int type_id;
  size_t count;
  typeart_base_type_info base_type_info; /* the whole heap block or variable */
} typeart_type_info;

/* Finds the outermost object that starts at `addr`, and counts it and those after it in its array. With
   TYPEART_BAD_ALIGNMENT, only `address` and `base_type_info` are meaningful. */
typeart_status typeart_get_type(const void* addr, typeart_type_info* type_info);

/* From an answer of typeart_get_type: the start and element type of the whole block, the count from the
   element that holds the address, and the address's offset in that element. */
typeart_status typeart_get_containing_type(typeart_type_info type_info, typeart_base_type_info* containing_type,
                                           size_t* byte_offset);

/* Goes one level into an object at `base_addr`, whose layout comes from typeart_resolve_type_id: the start
   and type of the member that holds `offset`, the count from the element that holds it, and the offset in
   that element. */
typeart_status typeart_get_subtype(const typeart_struct_layout* layout, const void* base_addr, size_t offset,
                                   typeart_base_type_info* subtype_info, size_t* subtype_byte_offset);
#endif

/* An address that stands for the place that allocated the memory at `addr`: for a heap block the code
   after the allocating call, and for a variable a token. It is null if the address is unknown. */
typeart_status typeart_get_return_address(const void* addr, const void** return_addr);

/* Where memory was allocated or declared. `addr` is an address in it, or an answer of
   typeart_get_return_address. The caller frees the three strings. */
typeart_status typeart_get_source_location(const void* addr, char** file, char** function, char** line);

typeart_status typeart_resolve_type_id(int type_id, typeart_struct_layout* layout) TYPEART_VERSIONED(resolve_type_id);

/* "typeart_unknown_struct" if no type has the id. */
const char* typeart_get_type_name(int type_id) TYPEART_VERSIONED(get_type_name);
/* In bytes; 0 if no type has the id. */
size_t typeart_get_type_size(int type_id) TYPEART_VERSIONED(get_type_size);

/* A built-in or named type; not TYPEART_UNKNOWN_TYPE. */
bool typeart_is_valid_type(int type_id) TYPEART_VERSIONED(is_valid_type);
bool typeart_is_builtin_type(int type_id) TYPEART_VERSIONED(is_builtin_type);
/* These two tell only which range the id is in. */
bool typeart_is_reserved_type(int type_id);
bool typeart_is_struct_type(int type_id);
/* A struct, class, union or enum. */
bool typeart_is_userdefined_type(int type_id);
bool typeart_is_union(int type_id);
bool typeart_is_vector_type(int type_id);

const char* typeart_get_project_version(void);
/* "N/A" if the source was not a git checkout. */
const char* typeart_get_git_revision(void);
const char* typeart_get_llvm_version(void);

#undef TYPEART_VERSIONED

#ifdef __cplusplus
}
#endif

#endif
