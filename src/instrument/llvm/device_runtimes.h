// device/track/runtime.cl as bitcode for each target, from the Clang of this version: LLVM reads no newer bitcode.
#pragma once

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"

inline llvm::StringRef deviceRuntime(llvm::StringRef target) {
  alignas(4) static const uint8_t nvptx64[] = {
#embed "nvptx64.bc"
  };
  alignas(4) static const uint8_t amdgcn[] = {
#embed "amdgcn.bc"
  };
  alignas(4) static const uint8_t spirv64[] = {
#embed "spirv64.bc"
  };
  return llvm::toStringRef(llvm::StringSwitch<llvm::ArrayRef<uint8_t>>(target)
                               .Case("nvptx64", nvptx64)
                               .Case("amdgcn", amdgcn)
                               .Case("spirv64", spirv64)
                               .Default({}));
}
