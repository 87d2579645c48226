// Host memory is refused only where the device cannot reach it. PoCL reaches all of it, so with COARSE set this stands
// in for a device that does not.
// on: opencl
// files: ../../opencl/programs/setup.h ../../opencl/programs/signatures.cl
// build: typeart-clang --target=spirv64 -cl-std=CL2.0 -O2 -c signatures.cl -o signatures.spv
// build: $TYPEART $SOURCE -Wl,--wrap=clGetDeviceInfo $LIBS -o test
// run: ./test
// reports: none
// run: COARSE=1 ./test
// reports: marked
#include "setup.h"

cl_int __real_clGetDeviceInfo(cl_device_id, cl_device_info, size_t, void*, size_t*);

cl_int __wrap_clGetDeviceInfo(cl_device_id id, cl_device_info name, size_t size, void* answer, size_t* length) {
  cl_int status = __real_clGetDeviceInfo(id, name, size, answer, length);
  if (name == CL_DEVICE_SVM_CAPABILITIES && answer && getenv("COARSE"))
    *(cl_device_svm_capabilities*)answer = CL_DEVICE_SVM_COARSE_GRAIN_BUFFER;
  return status;
}

int main(void) {
  start();
  cl_kernel kernel = clCreateKernel(load("signatures.spv", ""), "floats", NULL);
  float *shared = clSVMAlloc(context, CL_MEM_READ_WRITE, 8 * sizeof(float), 0), *own = malloc(8 * sizeof(float));
  clSetKernelArgSVMPointer(kernel, 0, shared + 2);
  clSetKernelArgSVMPointer(kernel, 0, own);  // expect: address-space
}
