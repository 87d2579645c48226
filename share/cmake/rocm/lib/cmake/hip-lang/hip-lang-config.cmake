# What CMake's HIP language needs of ROCm, for CMAKE_HIP_COMPILER=typeart-clang++. The package of a distribution's
# ROCm lies where CMake may not look, and expects Clang's libraries beside the compiler.

# The wrapper names this folder first, and Clang then names the real ROCm.
execute_process(COMMAND "${CMAKE_HIP_COMPILER}" -v -print-targets OUTPUT_QUIET ERROR_VARIABLE _typeart_answer)
if(_typeart_answer MATCHES "\nFound HIP installation: ([^,\n]*)")
  set(CMAKE_HIP_COMPILER_ROCM_ROOT "${CMAKE_MATCH_1}")
endif()

if(NOT TARGET hip-lang::device)
  execute_process(COMMAND "${CMAKE_HIP_COMPILER}" --rtlib=compiler-rt -print-libgcc-file-name
                  OUTPUT_VARIABLE _typeart_builtins OUTPUT_STRIP_TRAILING_WHITESPACE)
  add_library(hip-lang::device INTERFACE IMPORTED)
  set_target_properties(hip-lang::device PROPERTIES
    INTERFACE_COMPILE_DEFINITIONS "$<$<COMPILE_LANGUAGE:HIP>:__HIP_ROCclr__=1>"
    INTERFACE_LINK_OPTIONS "$<$<LINK_LANGUAGE:HIP>:--hip-link>"
    INTERFACE_LINK_LIBRARIES amdhip64)
  if(NOT CMAKE_HIP_COMPILER_ROCM_ROOT STREQUAL "/usr")
    set_target_properties(hip-lang::device PROPERTIES
      INTERFACE_INCLUDE_DIRECTORIES "${CMAKE_HIP_COMPILER_ROCM_ROOT}/include"
      INTERFACE_LINK_DIRECTORIES "${CMAKE_HIP_COMPILER_ROCM_ROOT}/lib")
  endif()
  if(EXISTS "${_typeart_builtins}")
    set_property(TARGET hip-lang::device APPEND PROPERTY INTERFACE_LINK_LIBRARIES "${_typeart_builtins}")
  endif()
endif()
unset(_typeart_answer)
unset(_typeart_builtins)

set(_CMAKE_HIP_DEVICE_RUNTIME_TARGET hip-lang::device)
