/* Built without typeart: what a library may do behind the program's back. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <sched.h>

static _Atomic int destroyed;
static void count_destroyed(cl_mem buffer, void* data) { destroyed++; }

void replace_buffers(cl_context context, cl_mem* all, int count, size_t size) {
  for (int i = 0; i < count; i++)
    clSetMemObjectDestructorCallback(all[i], count_destroyed, NULL), clReleaseMemObject(all[i]);
  /* PoCL destroys them on a thread of its own. */
  while (destroyed < count)
    sched_yield();
  for (int i = 0; i < count; i++)
    all[i] = clCreateBuffer(context, CL_MEM_READ_WRITE, size, NULL, NULL);
}

void replace_kernels(cl_program program, cl_kernel* all, int count, const char* name) {
  for (int i = 0; i < count; i++)
    clReleaseKernel(all[i]);
  for (int i = 0; i < count; i++)
    all[i] = clCreateKernel(program, name, NULL);
}

void set_buffer(cl_kernel kernel, cl_mem buffer) { clSetKernelArg(kernel, 0, sizeof buffer, &buffer); }
void set_pointer(cl_kernel kernel, void* pointer) { clSetKernelArgSVMPointer(kernel, 0, pointer); }
