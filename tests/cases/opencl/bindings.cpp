// Khronos' C++ bindings, which retain, release and call OpenCL from their header.
// on: opencl
// files: ../../opencl/programs/signatures.cl
// build: typeart-clang --target=spirv64 -cl-std=CL2.0 -O2 -c signatures.cl -o signatures.spv
// build: $TYPEART $SOURCE $LIBS -o test
// run: ./test
// reports: none
// run: ./test faulty
// report: opencl.hpp:* type-mismatch "of kernel 'floats', but the buffer holds int"
#define CL_HPP_TARGET_OPENCL_VERSION 300
#define CL_HPP_CL_1_2_DEFAULT_BUILD
#define CL_HPP_ENABLE_EXCEPTIONS
#include <CL/opencl.hpp>
#include <fstream>

int main(int argc, char**) {
  std::ifstream file("signatures.spv", std::ios::binary);
  cl::Program program(std::vector<char>(std::istreambuf_iterator<char>(file), {}), true);
  std::vector<float> reals(16, 2);
  std::vector<int> wholes(16);
  cl::Buffer buffer(CL_MEM_READ_WRITE, 16 * sizeof(float));
  cl::enqueueWriteBuffer(buffer, true, 0, 16 * sizeof(float), argc > 1 ? static_cast<void*>(wholes.data()) : reals.data());
  cl::KernelFunctor<cl::Buffer, float>(program, "floats")(cl::EnqueueArgs(cl::NDRange(16)), buffer, 3.0f).wait();
  cl::copy(buffer, reals.begin(), reals.end());
  return argc == 1 && reals[15] != 6;
}
