/* What describing must not disturb. results.c runs it. */
typedef struct { float3 centre; int tag; uchar4 colour; } body;

constant float weights[4] = {1, 2, 3, 4};
constant sampler_t nearest = CLK_NORMALIZED_COORDS_FALSE | CLK_FILTER_NEAREST | CLK_ADDRESS_CLAMP;
global int calls;

float __spirv_ocl_sqrt(float);
float __attribute__((overloadable)) __spirv_ocl_fmax(float, float);
size_t __attribute__((overloadable)) __spirv_BuiltInGlobalInvocationId(int);

/* The user's own, under a built-in's name. */
float __attribute__((overloadable, noinline)) length(global body* each) { return each->centre.x + each->centre.z; }

__attribute__((reqd_work_group_size(4, 1, 1), work_group_size_hint(4, 1, 1), vec_type_hint(uint4)))
kernel void everything(global float* restrict out, global body* bodies, body bias, read_only image2d_t image,
                       sampler_t sampler, volatile global int* total, local float* scratch) {
  local int order[4];
  size_t i = __spirv_BuiltInGlobalInvocationId(0);
  order[get_local_id(0)] = 3 - i;
  scratch[i] = weights[i] * bias.centre.y + bias.colour.w;
  barrier(CLK_LOCAL_MEM_FENCE);
  float texel = read_imagef(image, sampler, (int2)(i & 1, i >> 1)).x + read_imagef(image, nearest, (int2)(1, 1)).y;
  out[i] = __spirv_ocl_fmax(__spirv_ocl_sqrt(scratch[order[i]]), 1.0f) + floor(texel) + length(bodies + i);
  bodies[i].tag = atomic_add(&calls, 0) + i;
  atomic_add(total, i + bias.tag);
  if (i == 0)
    printf("tag %d\n", bias.tag);
}
