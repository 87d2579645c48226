# find_package(typeart CONFIG COMPONENTS Runtime)
#
# typeart::Runtime   the query API and the library behind it
# typeart::Runtime1  the same library, with the 1.x API in its headers
#
# Asking for the component API1 makes typeart::Runtime itself offer the 1.x API, so that a client which was
# written against it changes one line. -DTYPEART_API_VERSION=1 does so with no change at all.

get_filename_component(_typeart_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
set(TYPEART_INCLUDE_DIR "${_typeart_prefix}/include/typeart")
set(TYPEART_LIBRARY_DIR "${_typeart_prefix}/lib")
set(TYPEART_BINARY_DIR "${_typeart_prefix}/bin")
set(TYPEART_CMAKE_DIR "${CMAKE_CURRENT_LIST_DIR}")
set(TYPEART_LLVM_VERSION 22)

# TYPEART_CLANG_CMD, TYPEART_CLANG++_CMD, TYPEART_MPICC_CMD and so on.
file(GLOB _typeart_wrappers RELATIVE "${TYPEART_BINARY_DIR}" "${TYPEART_BINARY_DIR}/typeart-*")
foreach(_typeart_wrapper IN LISTS _typeart_wrappers)
  string(TOUPPER "${_typeart_wrapper}_CMD" _typeart_name)
  string(REPLACE "-" "_" _typeart_name "${_typeart_name}")
  set("${_typeart_name}" "${TYPEART_BINARY_DIR}/${_typeart_wrapper}" CACHE FILEPATH "A typeart wrapper")
  mark_as_advanced("${_typeart_name}")
endforeach()

foreach(_typeart_name Runtime Runtime1)
  if(NOT TARGET typeart::${_typeart_name})
    add_library(typeart::${_typeart_name} SHARED IMPORTED)
    set_target_properties(typeart::${_typeart_name} PROPERTIES
      IMPORTED_LOCATION "${TYPEART_LIBRARY_DIR}/libtypeartRuntime.so"
      INTERFACE_INCLUDE_DIRECTORIES "${TYPEART_INCLUDE_DIR}")
  endif()
  set(typeart_${_typeart_name}_FOUND TRUE)
endforeach()

set_target_properties(typeart::Runtime1 PROPERTIES INTERFACE_COMPILE_DEFINITIONS TYPEART_API_VERSION=1)
set(typeart_API1_FOUND TRUE)
if(";${typeart_FIND_COMPONENTS};" MATCHES ";API1;" OR TYPEART_API_VERSION EQUAL 1)
  set_target_properties(typeart::Runtime PROPERTIES INTERFACE_COMPILE_DEFINITIONS TYPEART_API_VERSION=1)
endif()

foreach(_typeart_name IN LISTS typeart_FIND_COMPONENTS)
  if(typeart_FIND_REQUIRED_${_typeart_name} AND NOT typeart_${_typeart_name}_FOUND)
    set(typeart_FOUND FALSE)
    set(typeart_NOT_FOUND_MESSAGE
      "typeart has no component '${_typeart_name}'. It has Runtime, Runtime1 and API1.")
  endif()
endforeach()

unset(_typeart_name)
unset(_typeart_prefix)
unset(_typeart_wrappers)
