/* Where memory lies. The names are the same for every device. */
#ifndef TYPEART_SPACE_H
#define TYPEART_SPACE_H

typedef enum typeart_space_t {
  TYPEART_SPACE_HOST = 0, /* the host's ordinary, pageable memory */
  TYPEART_SPACE_GENERIC = 1,
  TYPEART_SPACE_GLOBAL = 2, /* the device's main memory, as from cudaMalloc */
  TYPEART_SPACE_SHARED = 3, /* what OpenCL calls local */
  TYPEART_SPACE_CONSTANT = 4,
  TYPEART_SPACE_PRIVATE = 5,
  TYPEART_SPACE_INPUT = 6,
  TYPEART_SPACE_MANAGED = 7, /* as from cudaMallocManaged */
  TYPEART_SPACE_PINNED = 8   /* as from cudaMallocHost, or under cudaHostRegister */
} typeart_space;

#endif
