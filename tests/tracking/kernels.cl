#define GLOBAL global
#define SHARED local
#define CONSTANT constant
#define PRIVATE private
#define FUNCTION static
#define THREAD ((int)get_local_id(0))
#define BARRIER barrier(CLK_LOCAL_MEM_FENCE)
#include "questions.h"

constant int table[6] = {1, 2, 3, 4, 5, 6};
#ifdef __opencl_c_program_scope_global_variables
global long totals[3];
#endif

kernel void asks(global char* marks, int faulty, global void* reals, int count, global particle* particles,
                 global void* foreign, global void* bytes, local int* scratch, constant float4* quads) {
  local double tile[16];
  in_private(marks, faulty);
  in_variables(marks, faulty, tile, table);
  in_buffers(marks, faulty, reals, count, particles, foreign, bytes);
  in_full_table(marks);
  KNOWS(scratch + 1, TYPEART_INT_32, count - 1, SHARED);
  KNOWS(quads + 1, ID(float4), 1, CONSTANT);
  EXPECT(ASSERT(quads, 8, float));
  FAULTY ASSERT(scratch, 1, float);  // expect: type-mismatch
#ifdef __opencl_c_program_scope_global_variables
  const void* any = THREAD & 1 ? (void*)totals : (void*)tile;
  if (THREAD & 1)
    KNOWS(any, TYPEART_INT_64, 3, GLOBAL);
  else
    KNOWS(any, TYPEART_FLOAT_64, 16, SHARED);
#endif
}

kernel void silent(global float* reals) { reals[get_global_id(0)] *= 2; }
