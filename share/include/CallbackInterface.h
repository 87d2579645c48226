/* TypeART's callbacks, for code that records memory by hand. Compiled code does not call them. A range
   with a bad id or size stays unknown; typeart.h has functions that say so. */
#ifndef TYPEART_CALLBACKINTERFACE_H
#define TYPEART_CALLBACKINTERFACE_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

void __typeart_alloc(const void* addr, int type_id, size_t count);
void __typeart_alloc_global(const void* addr, int type_id, size_t count);
void __typeart_free(const void* addr);

void __typeart_alloc_stack(const void* addr, int type_id, size_t count);
/* Forgets the last `alloca_count` ranges that this thread gave to __typeart_alloc_stack. */
void __typeart_leave_scope(int alloca_count);

/* The same as the functions without the suffix. */
void __typeart_alloc_omp(const void* addr, int type_id, size_t count);
void __typeart_free_omp(const void* addr);
void __typeart_alloc_stack_omp(const void* addr, int type_id, size_t count);
void __typeart_leave_scope_omp(int alloca_count);

#if defined(TYPEART_API_VERSION) && TYPEART_API_VERSION == 1
int typeart_v1_current_id(int type_id);
#define __typeart_alloc(addr, id, count) __typeart_alloc(addr, typeart_v1_current_id(id), count)
#define __typeart_alloc_global(addr, id, count) __typeart_alloc_global(addr, typeart_v1_current_id(id), count)
#define __typeart_alloc_stack(addr, id, count) __typeart_alloc_stack(addr, typeart_v1_current_id(id), count)
#define __typeart_alloc_omp __typeart_alloc
#define __typeart_alloc_stack_omp __typeart_alloc_stack
#endif

#ifdef __cplusplus
}
#endif

#endif
