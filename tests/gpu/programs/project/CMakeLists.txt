cmake_minimum_required(VERSION 3.20)
project(mixed CXX CUDA)

add_library(kernels STATIC kernels.cu twice.cu)
set_target_properties(kernels PROPERTIES CUDA_SEPARABLE_COMPILATION ON CUDA_RESOLVE_DEVICE_SYMBOLS ON)
target_compile_features(kernels PUBLIC cuda_std_17)

# CMake links these with the C++ compiler, and the last with CUDA's.
add_executable(shared_cudart main.cpp)
set_target_properties(shared_cudart PROPERTIES CUDA_RUNTIME_LIBRARY Shared)
target_link_libraries(shared_cudart kernels)

add_executable(static_cudart main.cpp)
target_link_libraries(static_cudart kernels)

add_executable(only_cuda alone.cu)
