/* The kernels whose arguments tests/cases/opencl/calls.c sets. */
typedef struct { float3 centre; int tag; } body;
typedef struct { float low, high; } range;
typedef struct { float x, y, z; } point;

kernel void floats(global float* data, float gain) { data[get_global_id(0)] *= gain; }
kernel void ints(global int* data, uint count, char flag) { data[count] = flag; }
kernel void vectors(global float4* quads, global float3* triples, float2 shift) { quads[0].xy = triples[0].xy + shift; }
kernel void halves(global half* packed, global float* wide) { wide[0] = vload_half(0, packed); }
kernel void bytes(global void* any, global const uchar* text) { *(global int*)any = text[0]; }
kernel void structs(global body* bodies, range limits, global point* points) { bodies[0].tag = limits.low + points[0].x; }
kernel void spaces(local float* scratch, constant float* table) { scratch[0] = table[0]; }
kernel void picture(read_only image2d_t image, sampler_t sampler, global float4* out) {
  out[0] = read_imagef(image, sampler, (int2)(0, 0));
}
__attribute__((reqd_work_group_size(4, 2, 1))) kernel void shaped(void) {}
